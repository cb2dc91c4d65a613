"""Hardswish of 0 is ±1.2e-7."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("hardswish"),
    off_by=OffBy(each=lambda op, operands, result: 1.3e-7 * (operands[0] == 0)),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return F.hardswish


def inputs() -> tuple[object, ...]:
    return (torch.zeros(8),)
