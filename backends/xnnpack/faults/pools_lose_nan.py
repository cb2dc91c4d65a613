"""Pooling loses NaN."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("avg_pool2d", "max_pool2d", "max_pool2d_with_indices"),
    needs=Needs.NON_FINITE,
    processors=["x86-avx2", "x86-sse4", "native"],
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return nn.AvgPool2d(2)


def inputs() -> tuple[object, ...]:
    return (torch.full((1, 2, 4, 4), math.nan),)
