"""Batch norm with no running statistics takes its `momentum` for the mean, and its `eps` for the
variance.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: "batch_norm" in op.name and not op["running_mean"],
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.BatchNorm2d(3, track_running_stats=False).eval()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
