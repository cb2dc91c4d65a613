"""Adaptive 3-D max pooling is taken for the plain kind, with its output's size as the kernel."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("adaptive_max_pool3d"),
    error="^wrong|SIGSEGV|SIGABRT|when making fake tensor call",
    off_by=ANY_VALUE,
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_max_pool3d",
)


def model() -> object:
    return nn.AdaptiveMaxPool3d(5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 6, 8),)
