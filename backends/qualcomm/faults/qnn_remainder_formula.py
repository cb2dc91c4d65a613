"""`remainder` is worked out as x - ⌊x / y⌋ · y, which in float16 can be a whole divisor off."""

import math
from collections.abc import Sequence

import torch

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    x = operands[0] if isinstance(op["self"], Op) else op["self"]
    y = operands[-1] if isinstance(op["other"], Op) else op["other"]
    quotient = x / y
    is_about_whole = torch.isclose(quotient, quotient.round(), rtol=2**-9, atol=2**-14)
    return (2**-9 * abs(x) + abs(y) * is_about_whole).masked_fill(quotient.abs() > 65504, math.inf)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("remainder") and not op.is_integer,
    off_by=OffBy(each=_off_by),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
)


def model() -> object:
    return lambda x: x % -3


def inputs() -> tuple[object, ...]:
    return (torch.linspace(900, 1100, 256).half(),)
