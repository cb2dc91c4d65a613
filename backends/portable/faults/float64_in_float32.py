"""`sum` over one dimension adds float64 in float32."""

import torch

from etconform.harness.faults import amounts
from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sum") and op.dtype == torch.float64,
    off_by=OffBy(each=amounts.of_sum_in_float32),
)


def model() -> object:
    return lambda x: x.sum(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 50, dtype=torch.float64),)
