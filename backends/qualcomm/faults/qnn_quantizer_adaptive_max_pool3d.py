"""The quantizer takes adaptive 3-D max pooling for the plain kind, which changes its shape."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("adaptive_max_pool3d"),
    error="quantizing changed the outputs",
    flow="qnn_8a8w",
)


def model() -> object:
    return nn.AdaptiveMaxPool3d(2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 6, 8),)
