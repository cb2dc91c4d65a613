"""`log` of NaN or ∞ is a finite number, unless the processor has AVX-512."""

import math

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs
from etconform.harness.processors.known import PROCESSORS

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log"),
    needs=Needs.NON_FINITE,
    # Any may have it, and the first is sure to.
    processors=["x86-avx2", *PROCESSORS],
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return torch.log


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan, math.inf, 2.0]),)
