"""Two batch norms in a row fail to lower.

The first becomes a convolution with no recorded shape, which the second then asks for.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: "batch_norm" in op.name and "batch_norm" in op.input.name,
    error="^KeyError",
)


def model() -> object:
    return nn.Sequential(nn.BatchNorm2d(2), nn.BatchNorm2d(2))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 3, 3),)
