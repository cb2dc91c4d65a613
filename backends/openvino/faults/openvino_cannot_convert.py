"""Average pooling with `divisor_override` is partitioned and then rejected."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op["divisor_override"],
    error="OpConversionFailure",
)


def model() -> object:
    return nn.AvgPool2d(2, divisor_override=5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
