"""The `quantize` stage: prepare, calibrate, convert."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from etconform.harness.flow import Flow
from etconform.harness.graph import grids
from etconform.harness.graph.op import Op
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.stages.export import Exported, by_tensor, export_module
from etconform.harness.stages.reference import restoring
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Expected


def quantize(built: BuiltCase, exported: Mapping[str, Exported], flow: Flow) -> dict[str, Exported]:
    """Each method's quantized graph, exported anew. A model that came quantized stays as it is."""
    # Gives the quantized operators that no delegate takes their out variants.
    import executorch.kernels.quantized  # noqa: F401

    if not built.is_quantized:
        exported = {
            name: export_module(module, exported[name].example, shapes_by_tensor(exported[name]))
            for name, module in converted(built, exported, flow).items()
        }
    for name, method in exported.items():
        grids.mark(name, method.program.graph, flow.dynamic_grid)
    return dict(exported)


def converted(built: BuiltCase, exported: Mapping[str, Exported], flow: Flow) -> dict[str, Any]:
    """Each method's quantized module."""
    quantized, observed = {}, built.input_sets
    if not built.calibrates_on_explored:
        observed = [call for call in observed if call.origin != Origin.EXPLORED]
    for name, method in exported.items():
        calls = [input_set for input_set in observed if input_set.method == name]
        in_order = [call for call in observed if call.method in exported]
        if built.calibration is not None and name == built.main_method:
            calls = in_order = built.calibration
        elif not method.program.graph_signature.buffers:
            in_order = calls
        if flow.quantize_eager:
            module = flow.quantize_eager(method, list(map(method.in_layout, calls)))
            if len(exported) > 1:
                _share_buffers(module, method.module)
        else:
            convert = flow.quantize or functools.partial(_through_pt2e, flow)
            calibrate = functools.partial(_calibrate, exported, name, in_order)
            graph = method.graph_module()
            # Converting runs a write to a buffer, as it looks for constants to fold.
            with restoring(_written_buffers(graph)):
                module = convert(graph, calibrate)
        quantized[name] = module
    return quantized


def _written_buffers(graph: torch.fx.GraphModule) -> list[torch.Tensor]:
    written = (Op(node).written for node in graph.graph.nodes)
    targets = {op.node.target for op in written if op and op.node.op == "get_attr"}
    return [buffer for name, buffer in graph.named_buffers() if name in targets]


def snrs(eager: Sequence[Expected], quantized: Sequence[Expected]) -> list[float | None]:
    """The quantization error of each output, in dB."""
    before, after = ([(o.dtype, o.values.shape) for o in side] for side in (eager, quantized))
    if before != after:
        raise ValueError(
            "quantizing changed the outputs, or which inputs are written\n"
            f"from {before}\nto {after}"
        )
    return [error_stats(q.values, e.values).snr for e, q in zip(eager, quantized, strict=True)]


def _share_buffers(copy: torch.nn.Module, original: torch.nn.Module) -> None:
    """Each method was quantized in a copy of its own, and they must still have one state."""
    buffers = dict(original.named_buffers())
    for name, buffer in copy.named_buffers():
        if name in buffers and buffer.dtype == buffers[name].dtype and buffer.equal(buffers[name]):
            path, _, attribute = name.rpartition(".")
            setattr(copy.get_submodule(path), attribute, buffers[name])


def _through_pt2e(flow: Flow, module: Any, calibrate: Callable[[Any], None]) -> Any:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    from etconform.harness.faults.kept_in_float import KeptInFloat

    assert flow.quantizer
    quantizer = flow.quantizer()
    if flow.replaces_as and flow.keep_out:
        quantizer = KeptInFloat(quantizer, flow.keep_out, backend=flow.replaces_as)
    prepared = prepare_pt2e(module, quantizer)
    calibrate(prepared)
    return convert_pt2e(prepared)


def _calibrate(
    exported: Mapping[str, Exported], name: str, calls: Sequence[InputSet], prepared: Any
) -> None:
    """The calls of other methods are made in floats, for the state that they leave."""
    others = {method: exported[method].graph_module() for method in exported if method != name}
    # The observers are submodules too, and must keep what they learn.
    stateful = [m for m in prepared.modules() if type(m) is torch.nn.Module or m is prepared]
    stateful += [part for module in others.values() for part in module.modules()]
    with (
        torch.no_grad(),
        restoring(b for module in stateful for b in module.buffers(recurse=False)),
    ):
        for given in calls:
            call = exported[given.method].in_layout(given)
            others.get(call.method, prepared)(*call.args, **call.kwargs)


def shapes_by_tensor(method: Exported) -> Any:
    """The dynamic shapes in a form that does not depend on the module's signature."""
    return by_tensor(method.dynamic_shapes, method.module, method.example)
