"""`prepare_pt2e` cannot fold a batch norm into a grouped transposed convolution."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_transposed = op.input.name.startswith("conv_transpose")
    return op.is_a("batch_norm") and is_transposed and op.input["groups"] > 1


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="must match the size of tensor",
    workaround="Put a `clone()` before the norm.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Sequential(nn.ConvTranspose2d(2, 4, 1, groups=2), nn.BatchNorm2d(4))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 3, 3),)
