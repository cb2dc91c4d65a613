"""Adaptive max pooling into sizes that do not divide its input takes the wrong windows."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("adaptive_max_pool1d", "adaptive_max_pool2d")
        and any(a % b for a, b in zip(op.input.shape, op.shape, strict=True) if b)
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.AdaptiveMaxPool2d(5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 9),)
