"""The `quantize` stage: prepare, calibrate, convert."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from etconform.harness.flow import Flow
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.export import Exported, export_module
from etconform.harness.stages.reference import restoring
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Expected


def quantize(built: BuiltCase, exported: Mapping[str, Exported], flow: Flow) -> dict[str, Exported]:
    """Each method's quantized graph, exported anew."""
    # Gives the quantized operators that no delegate takes their out variants.
    import executorch.kernels.quantized  # noqa: F401

    quantized = {}
    for name, method in exported.items():
        calls = [input_set for input_set in built.input_sets if input_set.method == name]
        if name == FORWARD and built.calibration is not None:
            calls = built.calibration
        calls = list(map(method.in_layout, calls))
        if flow.quantize_eager:
            module = flow.quantize_eager(method, calls)
        else:
            convert = flow.quantize or functools.partial(_through_pt2e, flow)
            module = convert(method.graph_module(), functools.partial(_calibrate, calls))
        quantized[name] = export_module(module, method.example, shapes_by_tensor(method))
    return quantized


def snrs(eager: Sequence[Expected], quantized: Sequence[Expected]) -> list[float | None]:
    """The quantization error of each output, in dB."""
    before, after = ([(o.dtype, o.values.shape) for o in side] for side in (eager, quantized))
    if before != after:
        raise ValueError(
            "quantizing changed the outputs, or which inputs are written\n"
            f"from {before}\nto {after}"
        )
    return [error_stats(q.values, e.values).snr for e, q in zip(eager, quantized, strict=True)]


def _through_pt2e(flow: Flow, module: Any, calibrate: Callable[[Any], None]) -> Any:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    assert flow.quantizer
    prepared = prepare_pt2e(module, flow.quantizer())
    calibrate(prepared)
    return convert_pt2e(prepared)


def _calibrate(calls: Sequence[InputSet], prepared: torch.nn.Module) -> None:
    # The observers are submodules too, and must keep what they learn.
    own = [m for m in prepared.modules() if type(m) is torch.nn.Module or m is prepared]
    with torch.no_grad(), restoring(b for module in own for b in module.buffers(recurse=False)):
        for call in calls:
            prepared(*call.args, **call.kwargs)


def shapes_by_tensor(method: Exported) -> Any:
    """The dynamic shapes in a form that does not depend on the module's signature."""
    if method.dynamic_shapes is None or isinstance(
        method.dynamic_shapes, torch.export.ShapesCollection
    ):
        return method.dynamic_shapes
    from torch.export.dynamic_shapes import _combine_args, _tree_map_with_path

    example, given = method.example, method.dynamic_shapes
    arguments = _combine_args(method.module, example.args, example.kwargs)
    shapes = torch.export.ShapesCollection()

    def note(_: pytree.KeyPath, leaf: Any, shape: Any) -> None:
        if isinstance(leaf, torch.Tensor):
            shapes[leaf] = shape

    laid_out = arguments if isinstance(given, dict) else type(given)(arguments.values())
    _tree_map_with_path(note, laid_out, given)
    return shapes
