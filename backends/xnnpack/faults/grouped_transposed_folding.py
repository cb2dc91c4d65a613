"""Folding a batch norm into a grouped transposed convolution fails."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    layer = op.input
    is_transposed = layer["transposed"] or layer.name.startswith("conv_transpose")
    return "batch_norm" in op.name and is_transposed and layer["groups"] > 1


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="must match the size of tensor",
)


def model() -> object:
    return nn.Sequential(nn.ConvTranspose2d(4, 6, 2, groups=2), nn.BatchNorm2d(6))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 3, 3),)
