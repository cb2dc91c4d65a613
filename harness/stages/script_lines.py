"""The settings that a flow lowers with and a plain script lacks, as lines for the user to add."""

import contextlib
from collections.abc import Iterator, Mapping

from etconform.harness.flow import Flow
from etconform.harness.graph.op import Op, operators
from etconform.harness.patches import hooks
from etconform.harness.result import Result
from etconform.harness.stages.export import Exported

_UNCHECKED = "compile_config=EdgeCompileConfig(_check_ir_validity=False)"
_FROZEN = (
    "The model writes a buffer from its parameters, which ExecuTorch cannot serialize while they "
    "need a gradient. Before you export it, add:\n  model.requires_grad_(False)"
)
QUANTIZED_KERNELS = (
    "The program has quantized operators outside the delegate. Before you lower it, add:\n"
    "  import executorch.kernels.quantized"
)


@contextlib.contextmanager
def noted_in(facts: Result, exported: Mapping[str, Exported], flow: Flow) -> Iterator[None]:
    """Around the lowering of a user's model."""
    if not facts.is_users or flow.export:
        yield
        return
    lines = [_FROZEN] if any(map(_writes_from_parameters, exported.values())) else []

    def objects(harm: str) -> None:
        lines.append(
            f"ExecuTorch's default check {harm}. Your own script needs:\n"
            f"  to_edge_transform_and_lower(..., {_UNCHECKED})"
        )

    # A flow's own `lower` has its vendor's settings.
    with contextlib.nullcontext() if flow.lower else hooks.verifying(objects):
        yield
    facts.warnings += [line for line in lines if line not in facts.warnings]


def _writes_from_parameters(method: Exported) -> bool:
    signature = method.program.graph_signature
    for op in operators(method.program.graph_module):
        if op.written and op.written.node.name in signature.inputs_to_buffers:
            sources = op.upstream(_passes)
            if any(source.node.name in signature.inputs_to_parameters for source in sources):
                return True
    return False


def _passes(op: Op) -> bool:
    """Whether a gradient flows back through it."""
    return not op.is_a("detach") and bool(op.dtype and op.dtype.is_floating_point)
