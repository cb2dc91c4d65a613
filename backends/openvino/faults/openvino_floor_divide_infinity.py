"""`floor_divide` of ∞ is ∞, where PyTorch gives NaN."""

import math

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("floor_divide"),
    off_by=OffBy(each=lambda op, operands, result: operands[0].isinf() | operands[-1].isinf()),
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.floor_divide


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.inf]), torch.tensor([2.0]))
