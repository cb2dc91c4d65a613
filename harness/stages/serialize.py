"""The `serialize` stage."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from executorch.exir import ExecutorchBackendConfig
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

from etconform.harness.executor import NoKernel
from etconform.harness.flow import Flow
from etconform.harness.stages import lower, own_export
from etconform.harness.stages.script_lines import QUANTIZED_KERNELS

# A buffer with this in its name is left as ExecuTorch leaves it, so that a case can show that.
_LEFT_ALONE = "uninitialized"
# The empty pattern is in every name.
_PASS = 'ExecutorchBackendConfig(passes=[InitializedMutableBufferPass([""])])'
NEEDS_THE_PASS = (
    "The model writes its buffers, and this check saved their first values. ExecuTorch does not by "
    f"default, so your own script needs it too:\n  to_executorch({_PASS})"
)
_SET_THEM_BACK = (
    "Calibrating and convert_pt2e both advance them. Copy their first values back after those, or "
    "the pass saves the later ones."
)
_LACKS_THE_PASS = (
    "The model writes its buffers, and the program does not hold their first values. Unless a "
    f"method sets them, serialize it with:\n  to_executorch({_PASS})"
)


@dataclass(frozen=True)
class Written:
    """
    Attributes:
        kernels: Those that the program asks the runtime for.
        has_state: Whether it writes buffers, or may.
        uninitialized: Whether it lacks their first values.
        needs: The other settings that it was made with, which a plain script lacks.
    """

    kernels: set[str]
    data_files: tuple[Path, ...]
    lacks_shared_state: bool
    warnings: list[str]
    has_state: bool
    uninitialized: bool
    needs: list[str]
    manager: Any


def to_executorch(edge: Any, flow: Flow) -> Any:
    if flow.serialize:
        return flow.serialize(edge)
    graphs, settings = lower.graphs(edge), dict(flow.backend_config)
    if names := [name for name in _written_buffers(graphs) if _LEFT_ALONE not in name]:
        settings["passes"] = [*settings.get("passes", ()), InitializedMutableBufferPass(names)]
    if _needs_shared_state(graphs):
        settings["memory_planning_pass"] = MemoryPlanningPass(share_mutable_buffers=True)
    if any(map(_has_quantized_embedding, graphs.values())):
        import executorch.kernels.quantized  # noqa: F401

        settings["do_quant_fusion_and_const_prop"] = True
    return edge.to_executorch(*[ExecutorchBackendConfig(**settings)] if settings else [])


def serialize(edge: Any, flow: Flow, path: Path) -> Written:
    """Writes the `.pte` file, and its data files beside it."""
    needs_shared_state = _needs_shared_state(graphs := lower.graphs(edge))
    buffers, is_ours = (
        _written_buffers(graphs),
        not (flow.serialize or "to_executorch" in vars(edge)),
    )
    needs = list(_needs(graphs, flow)) if is_ours else []
    try:
        program = to_executorch(edge, flow)
    except Exception as error:
        # A kernel is an out variant, so an operator with none can have no kernel.
        if absent := re.search(r"Missing out variants: \{(.*?)\}", f"{error} {error.__cause__}"):
            raise NoKernel(sorted(re.findall(r"'(.*?)'", absent[1]))) from error
        raise
    with path.open("wb") as file:
        program.write_to_file(file)
    program.write_tensor_data_to_file(path.parent)
    plans = program.executorch_program.execution_plan
    operators = (op for plan in plans for op in plan.operators)
    # Arena 0 is reserved, 1 holds activations, and 2 the shared state.
    shares = all(len(plan.non_const_buffer_sizes) > 2 for plan in plans if plan.inputs)
    values = (value.val for plan in plans for value in plan.values)
    saved = sum(bool(getattr(v, "allocation_info", None) and v.data_buffer_idx) for v in values)
    is_unseen = isinstance(edge, own_export.Serialized)
    is_left_alone = any(_LEFT_ALONE in name for name in buffers) and not flow.serialize
    uninitialized = bool(buffers) and (not saved or (is_left_alone and not flow.export))
    warnings = [_LACKS_THE_PASS] if uninitialized else []
    if buffers and is_ours and not uninitialized:
        warnings = [f"{NEEDS_THE_PASS}\n{_SET_THEM_BACK}" if flow.quantizes else NEEDS_THE_PASS]
    kernels = {f"{op.name}.{op.overload}" if op.overload else op.name for op in operators}
    if not flow.export and any(name.startswith("quantized_decomposed::") for name in kernels):
        needs.append(QUANTIZED_KERNELS)
    return Written(
        kernels,
        tuple(sorted(path.parent.glob("*.ptd"))),
        needs_shared_state and not shares,
        warnings,
        bool(buffers) or is_unseen,
        uninitialized,
        needs,
        program,
    )


def _needs(graphs: Mapping[str, torch.export.ExportedProgram], flow: Flow) -> Iterator[str]:
    reasons = {
        f"{n}={value!r}": "The backend asks for it" for n, value in flow.backend_config.items()
    }
    if _needs_shared_state(graphs):
        shared = "memory_planning_pass=MemoryPlanningPass(share_mutable_buffers=True)"
        reasons[shared] = "Its methods must share their state"
    if any(map(_has_quantized_embedding, graphs.values())):
        reasons["do_quant_fusion_and_const_prop=True"] = "Its embedding has a kernel only if fused"
    for setting, reason in reasons.items():
        yield f"{reason}, so your own script needs:\n  ExecutorchBackendConfig({setting})"


def _written_buffers(graphs: Mapping[str, torch.export.ExportedProgram]) -> list[str]:
    """By the names of their placeholders."""
    signatures = [graph.graph_signature for graph in graphs.values()]
    written = {name for signature in signatures for name in signature.buffers_to_mutate.values()}
    inputs = (item for signature in signatures for item in signature.inputs_to_buffers.items())
    return sorted({placeholder for placeholder, name in inputs if name in written})


def _needs_shared_state(graphs: Mapping[str, torch.export.ExportedProgram]) -> bool:
    """Even one method's own state does: the Python runtime gives all methods the same arenas."""
    return len(graphs) > 1 and any(g.graph_signature.buffers_to_mutate for g in graphs.values())


def _has_quantized_embedding(program: torch.export.ExportedProgram) -> bool:
    """torchao's table has a kernel only when it is fused with its lookup."""

    def calls(node: Any, name: str) -> bool:
        return node.op == "call_function" and lower.operator_name(node.target) == name

    return any(
        calls(node, "aten::embedding") and calls(node.args[0], "torchao::dequantize_affine")
        for node in program.graph.nodes
    )
