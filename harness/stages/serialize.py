"""The `serialize` stage."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from executorch.exir import ExecutorchBackendConfig
from executorch.exir.passes import MemoryPlanningPass

from etconform.harness.executor import NoKernel
from etconform.harness.flow import Flow
from etconform.harness.stages import lower


@dataclass(frozen=True)
class Written:
    """`kernels` are those that the program asks the runtime for."""

    kernels: set[str]
    data_files: tuple[Path, ...]
    lacks_shared_state: bool


def to_executorch(edge: Any, flow: Flow) -> Any:
    if flow.serialize:
        return flow.serialize(edge)
    graphs, settings = lower.graphs(edge), dict[str, Any]()
    if _needs_shared_state(graphs):
        settings["memory_planning_pass"] = MemoryPlanningPass(share_mutable_buffers=True)
    if any(map(_has_quantized_embedding, graphs.values())):
        import executorch.kernels.quantized  # noqa: F401

        settings["do_quant_fusion_and_const_prop"] = True
    return edge.to_executorch(*[ExecutorchBackendConfig(**settings)] if settings else [])


def serialize(edge: Any, flow: Flow, path: Path) -> Written:
    """Writes the `.pte` file, and its data files beside it."""
    needs_shared_state = _needs_shared_state(lower.graphs(edge))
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
    return Written(
        {f"{op.name}.{op.overload}" if op.overload else op.name for op in operators},
        tuple(sorted(path.parent.glob("*.ptd"))),
        needs_shared_state and not shares,
    )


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
