"""3-D max pooling with no batch fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("max_pool3d") and op.rank == 4,
    error="not enough values to unpack",
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    split_from="qnn_max_pool3d",
)


def model() -> object:
    return nn.MaxPool3d(2, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4, 6, 8),)
