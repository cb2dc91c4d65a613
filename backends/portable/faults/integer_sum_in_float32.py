"""`sum` over one dimension adds integers in float32."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault, Needs

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sum") and op.is_integer,
    needs=Needs.HUGE,
    split_from="integers_through_floats",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.sum(0)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([2**24, 1]),)
