"""Unbatched pools, and PReLU off rank 4, fail to lower.

The delegate computes them in NHWC, and the partitioner does not ask for four dimensions.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    pools = ("avg_pool2d", "max_pool2d", "max_pool2d_with_indices", "adaptive_avg_pool2d")
    return op.is_a(*pools, "prelu") and op.input.rank != 4


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="non-NHWC compatible|IndexError|invalid index",
)


def model() -> object:
    return nn.MaxPool2d(2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4, 4),)
