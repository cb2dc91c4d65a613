"""Bilinear resizing loses a NaN at an edge, where PyTorch multiplies it by a weight of 0."""

import math

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("upsample_bilinear2d") and is_float(op),
    off_by=WHERE_NOT_FINITE,
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return nn.Upsample(scale_factor=2, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[[[1.0, math.nan], [2.0, 3.0]]]]),)
