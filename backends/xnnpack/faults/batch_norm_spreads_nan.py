"""A batch norm that is not folded spreads NaN and ∞ to other channels."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, Needs

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: "batch_norm" in op.name,
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return nn.BatchNorm2d(2)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan, 1.0, 2.0, 3.0]).reshape(1, 2, 2, 1),)
