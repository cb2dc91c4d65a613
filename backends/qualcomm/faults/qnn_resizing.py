"""Bilinear and bicubic resizing ignore `scale_factor`, and use the ratio of the sizes."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.name.startswith(("upsample_linear", "upsample_bilinear", "upsample_bicubic"))
        and not op["align_corners"]
        and any(
            size * factor % 1
            for size, factor in zip(op.input.shape[2:], op["scale_factors"] or (), strict=False)
        )
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
