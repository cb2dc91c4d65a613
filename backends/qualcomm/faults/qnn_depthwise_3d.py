"""A depthwise 3-D convolution fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("conv3d", "convolution")
        and op.rank == 5
        and not op["transposed"]
        and op["groups"] > 2
        and op["weight"].shape[1] == 1
    ),
    error="DepthWise only supports Conv2d",
)


def model() -> object:
    return nn.Conv3d(4, 4, 3, groups=4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 4, 4, 4),)
