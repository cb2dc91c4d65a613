"""`hardtanh` with only its lower bound given fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("hardtanh") and op.gives("min_val") and not op.gives("max_val"),
    error="IndexError",
)


def model() -> object:
    return lambda x: torch.ops.aten.hardtanh(x, -0.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4),)
