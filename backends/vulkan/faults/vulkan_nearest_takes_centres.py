"""Nearest upsampling by a ratio that is not whole picks the pixels of `nearest-exact`."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("upsample_nearest2d")
        and any(new % old for new, old in zip(op.shape[2:], op.input.shape[2:], strict=True))
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Upsample(size=(8, 9))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
