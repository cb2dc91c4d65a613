"""Padding with its default value fails to lower. A convolution with an even kernel and
`padding="same"` has that.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("constant_pad_nd") and not op.gives("value"),
    error="tuple index out of range",
)


def model() -> object:
    return nn.Conv2d(2, 3, 2, padding="same")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
