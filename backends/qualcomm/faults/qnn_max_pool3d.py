"""3-D max pooling gives only the first item of its batch, and can corrupt the heap.

It is replaced by a tensor, of which its user still takes item 0 for the values.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("max_pool3d"),
    error="^wrong|SIGSEGV|SIGABRT|is invalid for input|out of bounds for dimension",
    off_by=ANY_VALUE,
    # A pass takes it apart, wherever it runs.
    avoidable=False,
    varies=True,
)


def model() -> object:
    return nn.MaxPool3d(2, 2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 6, 8),)
