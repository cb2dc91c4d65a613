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
    return nn.BatchNorm2d(3)


def inputs() -> tuple[object, ...]:
    image = torch.randn(2, 3, 4, 5)
    image[0, 2, 1, 1] = math.nan
    return (image,)
