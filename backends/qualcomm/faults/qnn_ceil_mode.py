"""Average pooling with `ceil_mode` is wrong."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("avg_pool") and op["ceil_mode"],
)


def model() -> object:
    return nn.AvgPool2d(3, 2, 1, ceil_mode=True)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 10),)
