"""Resizing by a fraction is wrong."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.name.startswith("upsample")
        and any(a % b for a, b in zip(op.shape, op.input.shape, strict=True) if b)
    ),
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
