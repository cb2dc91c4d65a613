"""Counts a node's arithmetic: two for a layer's multiply-add, and else one for each element."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node

from etconform.harness.graph import names
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import pytree

# The runtime makes these with no kernel.
_FREE = ("view", "alias", "detach", "sym_size", "alloc")
# They read no more than they give.
_PICKING = ("embedding", "index", "gather", "slice", "select", "narrow", "split", "as_strided")
_ATTENTION = ("scaled_dot_product_attention", "custom_sdpa", "sdpa_with_kv_cache")

# A value for each dynamic size. One that is absent has the example's.
Sizes = Mapping[Any, int]


def of(node: Node, sizes: Sizes) -> int:
    op, given = Op(node), shapes(node, sizes)
    operands = [shape for source in _sources(node) for shape in shapes(source, sizes)]
    if op.name in _FREE or not given:
        return 0
    elements = sum(map(math.prod, given))
    if op.name.startswith(_PICKING) and op.name != "index_put":
        return elements
    if operands[1:] and (products := _products(op, given[0], operands)):
        return 2 * products
    if "pool" in op.name and (kernel := op["kernel_size"]):
        sides = list(kernel) if isinstance(kernel, list | tuple) else [kernel]
        if all(isinstance(side, int) for side in sides):
            return math.prod(given[0]) * math.prod(sides)
    return max([elements, *map(math.prod, operands)])


def shapes(node: Node, sizes: Sizes) -> list[list[int]]:
    """Of each tensor that it gives."""
    values = filter(torch.is_tensor, pytree.tree_leaves(node.meta.get("val")))
    return [[size_at(size, sizes) for size in value.shape] for value in values]


def size_at(size: Any, sizes: Sizes, unknown: int = 1) -> int:
    """A size that depends on values is `unknown`."""
    if not isinstance(size, torch.SymInt):
        return int(size)
    value = size.node.expr.xreplace(sizes)
    if isinstance(value, int) or value.is_number:
        return int(value)
    return unknown if size.node.hint is None else int(size.node.hint)


def reached(program: ExportedProgram, calls: Sequence[Sequence[Any]]) -> dict[Any, int]:
    """The most that calls with these shapes of inputs give each dynamic size."""
    nodes = {node.name: node for node in program.graph.find_nodes(op="placeholder")}
    found: dict[Any, int] = {}
    for call in calls:
        for name, shape in zip(program.graph_signature.user_inputs, call, strict=False):
            traced = getattr(nodes[name].meta.get("val"), "shape", ()) if name in nodes else ()
            for size, given in zip(traced, shape if traced else (), strict=False):
                if isinstance(size, torch.SymInt):
                    found[size.node.expr] = max(given, found.get(size.node.expr, 0))
    return found


def _sources(node: Node) -> list[Node]:
    """With repeats, as in `x @ x`."""
    return [leaf for leaf in pytree.tree_leaves(node.args) if isinstance(leaf, Node)]


def _products(op: Op, result: list[int], operands: list[list[int]]) -> int:
    first, second = operands[1:3] if op.is_a("addmm", "baddbmm") else operands[:2]
    if op.is_a(*names.CONVOLUTIONS):
        is_transposed = op["transposed"] or "transpose" in op.name
        return math.prod(first if is_transposed else result) * math.prod(second[1:])
    if op.is_a(*_ATTENTION):
        # ExecuTorch's own have the sequence before the heads.
        return 2 * math.prod(first) * second[-2 if op.is_a(_ATTENTION[0]) else 1]
    return math.prod(result) * math.prod(first[-1:]) if names.is_layer(op.name) else 0
