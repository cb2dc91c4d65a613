"""Resizing by a fraction fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.name.startswith("upsample") and any(by % 1 for by in op["scale_factors"] or ())
    ),
    error="recompute_scale_factor",
    flow="coreml_mil",
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
