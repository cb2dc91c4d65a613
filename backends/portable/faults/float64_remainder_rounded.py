"""`remainder` rounds its float64 result to float32."""

from collections.abc import Sequence

import torch
from torch import Tensor

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    """The divisor may be added after the rounding."""
    divisor = operands[1] if operands[1:] else torch.tensor(op.scalars[-1], dtype=torch.float64)
    size, limits = result.abs() + divisor.abs(), torch.finfo(torch.float32)
    return (limits.eps * size + limits.tiny).where(size < limits.max, torch.inf)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("remainder") and op.dtype == torch.float64,
    split_from="float64_in_float32",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return lambda x: x.remainder(0.7)


def inputs() -> tuple[object, ...]:
    return (torch.randn(9, dtype=torch.float64),)
