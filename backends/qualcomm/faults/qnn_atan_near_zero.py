"""`atan` and `atan2` are 0.0001 off near 0, and at 0 itself."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("atan", "atan2"),
    off_by=OffBy(absolute=1e-4),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.atan


def inputs() -> tuple[object, ...]:
    return (torch.zeros(8),)
