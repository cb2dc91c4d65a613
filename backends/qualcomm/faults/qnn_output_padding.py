"""A transposed convolution fails to lower if `output_padding` reaches its stride."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(op["output_padding"] or ()) and max(op["dilation"]) > 1,
    error="output padding must be smaller",
    avoidable=False,
)


def model() -> object:
    return nn.ConvTranspose2d(2, 3, 3, dilation=2, output_padding=1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 5),)
