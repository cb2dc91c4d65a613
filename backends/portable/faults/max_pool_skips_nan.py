"""Max pooling skips NaN."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("max_pool"),
    needs=Needs.NON_FINITE,
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return nn.MaxPool1d(2, return_indices=True)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[[1.0, math.nan, math.nan, 2.0]]]),)
