"""Upsampling fails to load if a size times its `scale_factor` is not whole."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("upsample_nearest2d", "upsample_bilinear2d")
        and any(
            size * scale % 1
            for size, scale in zip(op.input.shape[2:], op["scale_factors"] or (), strict=False)
        )
    ),
    error="add_upsample_nearest2d_node",
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 5),)
