"""`expm1` is worked out as exp(x) - 1, and so is up to 0.0006 off near 0."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("expm1"),
    off_by=OffBy(absolute=6e-4),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
)


def model() -> object:
    return torch.expm1


def inputs() -> tuple[object, ...]:
    return (torch.linspace(1e-3, 1e-2, 64),)
