"""`sign` of NaN is NaN, where PyTorch gives 0."""

import math

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sign"),
    needs=Needs.NON_FINITE,
    off_by=OffBy(each=lambda op, operands, result: operands[0].isnan()),
)


def model() -> object:
    return torch.sign


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan, 2.0]),)
