"""Other operators that it rejects are neither delegated nor decomposed."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a(
        "adaptive_avg_pool2d",
        "adaptive_avg_pool1d",
        "col2im",
        "scatter",
        "scatter_add",
        "scatter_reduce",
    ),
    error="RuntimeError: Node",
)


def model() -> object:
    return nn.AdaptiveAvgPool2d(5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 9),)
