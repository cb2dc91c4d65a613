"""`log` of NaN or ∞ is a finite number, unless the processor has AVX-512."""

import math

import torch

from etconform.harness.faults.fault import Fault, Needs

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("log"),
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.log


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan, math.inf, 2.0]),)
