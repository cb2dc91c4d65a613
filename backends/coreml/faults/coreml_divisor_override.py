"""Average pooling with `divisor_override` fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op["divisor_override"],
    error="divisor_override is not supported",
    flow="coreml_mil",
)


def model() -> object:
    return nn.AvgPool2d(2, divisor_override=5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
