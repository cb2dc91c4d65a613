"""`atan2` takes -0 for 0, and so gives π for -π."""

import math

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("atan2"),
    off_by=OffBy(each=lambda op, operands, result: 2 * math.pi * (operands[0] == 0)),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.atan2


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-0.0]), torch.tensor([-1.0]))
