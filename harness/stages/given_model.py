"""Models that come exported or quantized already."""

from collections.abc import Sequence
from typing import Any

import torch

_QUANTIZING = ("quantized_decomposed", "torchao", "pt2e_quant")


def evaluating(module: torch.nn.Module) -> torch.nn.Module:
    """`eval()`, but for an exported part, which refuses it: its mode was fixed by export."""
    try:
        module.eval()
    except NotImplementedError:
        for child in module.children():
            evaluating(child)
    return module


def is_quantized(module: torch.nn.Module) -> bool:
    """By `convert_pt2e`, or by torchao's `quantize_`, which leaves weights of its own classes."""
    packages = {c.__module__.partition(".")[0] for p in module.parameters() for c in type(p).mro()}
    return "torchao" in packages or quantizing_operators(module) > 0


def quantizing_operators(module: torch.nn.Module) -> int:
    graphs = (part.graph for part in module.modules() if isinstance(part, torch.fx.GraphModule))
    targets = (node.target for graph in graphs for node in graph.nodes)
    return sum(getattr(target, "namespace", None) in _QUANTIZING for target in targets)


def exported_shapes(module: torch.nn.Module, inputs: Sequence[Any]) -> Any:
    """The dynamic shapes that a module was exported with, if it was. `inputs` are flat."""
    if not isinstance(module, torch.fx.GraphModule):
        return None
    ranges, shapes = getattr(module, "range_constraints", {}), torch.export.ShapesCollection()

    def dim(size: torch.SymInt) -> Any:
        bounds = ranges.get(size.node.expr) or size.node.shape_env.bound_sympy(size.node.expr)
        most = int(bounds.upper) if bounds.upper.is_Integer else None
        return torch.export.Dim.AUTO(min=int(bounds.lower), max=most)

    for node, given in zip(module.graph.find_nodes(op="placeholder"), inputs, strict=False):
        sizes = enumerate(getattr(node.meta.get("val"), "shape", ()))
        dims = {axis: dim(size) for axis, size in sizes if isinstance(size, torch.SymInt)}
        if dims and torch.is_tensor(given):
            shapes[given] = dims
    return shapes if len(shapes) else None
