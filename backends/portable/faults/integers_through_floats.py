"""`floor`, `ceil` and `trunc` pass large integers through float32.

They share one kernel, which casts all but float64 to it.
"""

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("floor", "ceil", "trunc") and op.is_integer,
    needs=Needs.HUGE,
    off_by=OffBy(each=lambda op, operands, result: result.abs() > 2**24),
)


def model() -> object:
    return torch.floor


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**24 + 1], dtype=torch.int32),)
