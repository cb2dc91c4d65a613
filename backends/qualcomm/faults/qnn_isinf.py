"""`isinf` is partitioned, and then gives no context binary."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("isinf"),
    error="context binary",
)


def model() -> object:
    return torch.isinf


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4),)
