"""`divisor_override`, and `gather` with a smaller index, are partitioned and then rejected."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op["divisor_override"] or (op.is_a("gather") and op.shape != op.input.shape)
    ),
    error="OpConversionFailure",
)


def model() -> object:
    return nn.AvgPool2d(2, divisor_override=5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
