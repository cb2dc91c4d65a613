"""3-D max pooling corrupts the heap."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: "max_pool3d" in op.name,
    error="^wrong|SIGSEGV|SIGABRT|Error",
    avoidable=False,
    varies=True,
)


def model() -> object:
    return nn.MaxPool3d(2, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 6, 8),)
