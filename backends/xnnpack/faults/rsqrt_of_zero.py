"""`rsqrt(0)` is NaN."""

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    # A norm adds an epsilon, which the lowered graph holds as a constant.
    addends = op.input.inputs if op.input.is_a("add") else []
    constants = [
        a for a in addends if not a.rank and (a.is_weight or not a.inputs or a.input.is_weight)
    ]
    has_epsilon = addends and (constants or any(scalar > 0 for scalar in op.input.scalars))
    return op.is_a("rsqrt") and not has_epsilon


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    needs=Needs.ZERO,
    processors=["x86-avx2", "x86-sse4", "native"],
    off_by=OffBy(each=lambda op, operands, result: operands[0] == 0),
)


def model() -> object:
    return torch.rsqrt


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0, 4.0]),)
