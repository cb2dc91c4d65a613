"""Pooling with its default stride fails to lower."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.name.startswith(("max_pool2d", "avg_pool3d")) and not op.gives("stride")
    ),
    error="tuple index out of range",
)


def model() -> object:
    return lambda x: F.max_pool2d(x, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
