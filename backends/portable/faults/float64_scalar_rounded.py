"""A Python scalar is rounded to float32 in float64 arithmetic."""

from collections.abc import Sequence

import torch
from torch import Tensor

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    is_added = op.is_a("add", "sub", "rsub")
    size = (
        abs(op.scalars[0] * (op["alpha"] or 1)) if is_added else result.abs().nan_to_num(0.0, 0.0)
    )
    return torch.finfo(torch.float32).eps * size


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("add", "sub", "rsub", "mul", "div") and op.dtype == torch.float64 and op.scalars
    ),
    workaround="Pass the scalar as a float64 tensor.",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return lambda x: x * 0.1


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, dtype=torch.float64),)
