"""`log1p` is far off towards -1, since it uses its series for every negative value."""

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    return op.is_a("log1p") and is_float(op) and not op.input.is_a("exp", "abs", "relu", "sigmoid")


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    off_by=OffBy(each=lambda op, operands, result: operands[0] < 0),
)


def model() -> object:
    return torch.log1p


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-0.9, -0.5]),)
