"""A dilated transposed convolution fails to run if `output_padding` reaches its stride."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    if not op.is_a(*CONVOLUTIONS) or not op["output_padding"]:
        return False
    # One number stands for both dimensions.
    pairs = zip(op["output_padding"] * 2, op["stride"] * 2, strict=False)
    return any(padding >= stride for padding, stride in pairs)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Propagating input shapes failed",
)


def model() -> object:
    return nn.ConvTranspose2d(2, 3, 3, dilation=2, output_padding=1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 5),)
