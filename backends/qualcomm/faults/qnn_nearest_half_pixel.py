"""Nearest resizing by a fraction picks pixels as `nearest-exact` does."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("upsample_nearest2d")
        and any(a % b for a, b in zip(op.shape, op.input.shape, strict=True) if b)
    ),
    off_by=ANY_VALUE,
    split_from="qnn_resizing",
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
