"""A convolution is wrong if its padding is as wide as its kernel, and that is over 1."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("conv1d", "conv2d", "convolution")
        and not op["transposed"]
        and any(
            isinstance(p, int) and p > d * (k - 1) > 0
            for p, d, k in zip(op["padding"], op["dilation"], op["weight"].shape[2:], strict=False)
        )
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Conv2d(4, 6, 3, padding=3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 8, 9),)
