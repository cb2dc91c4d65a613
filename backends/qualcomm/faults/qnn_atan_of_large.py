"""`atan` beyond ±32,768 is ±131,008, and so is `atan2` of such a ratio."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("atan", "atan2"),
    off_by=OffBy(each=lambda op, operands, result: result.tan().abs() > 32000),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.atan


def inputs() -> tuple[object, ...]:
    return (torch.tensor([4e4, -5e4]),)
