"""`sin` and `cos` of huge arguments are wrong, and may leave [-1, 1]."""

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sin", "cos"),
    needs=Needs.HUGE,
    off_by=OffBy(each=lambda op, operands, result: operands[0].abs() >= 1e4),
)


def model() -> object:
    return torch.sin


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1e8, -3e8, 9e8]),)
