"""A 1x1 convolution ignores `groups`, unless it is depthwise."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("conv2d", "convolution")
        and op["groups"] > 1
        and not op["transposed"]
        and op["weight"].shape[2:] == (1, 1)
        and op["weight"].shape[:2] != (op["groups"], 1)
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Conv2d(8, 8, 1, groups=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 8, 6, 6),)
