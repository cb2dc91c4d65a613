"""3-D average pooling leaves the padding out of its count, though the default is to include it."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("avg_pool3d") and any(op["padding"]) and op["count_include_pad"],
    off_by=OffBy(relative=7),
)


def model() -> object:
    return nn.AvgPool3d(3, 2, 1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 6, 8),)
