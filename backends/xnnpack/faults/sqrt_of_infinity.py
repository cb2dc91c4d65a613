"""`sqrt(∞)` is NaN."""

import math

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sqrt"),
    needs=Needs.NON_FINITE,
    processors=["x86-avx2", "x86-sse4", "native"],
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return torch.sqrt


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.inf, 4.0]),)
