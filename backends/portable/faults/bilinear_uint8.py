"""Bilinear resizing of uint8 truncates, and so may be one too low."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("upsample_bilinear2d") and op.dtype == torch.uint8,
    off_by=OffBy(absolute=1),
)


def model() -> object:
    return nn.Upsample(scale_factor=3, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randint(256, (1, 2, 9, 9), dtype=torch.uint8),)
