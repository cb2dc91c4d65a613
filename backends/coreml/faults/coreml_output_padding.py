"""Some transposed convolutions with `output_padding` fail to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(op["output_padding"] or ()),
    error="object is not iterable",
    flow="coreml_mil",
)


def model() -> object:
    return nn.ConvTranspose1d(2, 3, 3, stride=2, dilation=2, output_padding=1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5),)
