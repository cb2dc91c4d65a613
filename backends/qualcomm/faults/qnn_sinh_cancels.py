"""`sinh` is worked out from two exponentials, and so is up to 0.0004 off near 0."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sinh"),
    off_by=OffBy(absolute=4e-4),
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.sinh


def inputs() -> tuple[object, ...]:
    return (torch.linspace(1e-4, 1e-3, 64).half(),)
