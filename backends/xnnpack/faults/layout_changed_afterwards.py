"""After a portable pool, mean, sum or `expand` of `channels_last`, the delegate misreads its input.

Serializing makes those kernels' inputs contiguous, when the delegate has been compiled already.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op

_MADE_CONTIGUOUS = ("avg_pool2d", "adaptive_avg_pool2d", "expand", "mean", "sum")


def _matches(op: Op) -> object:
    # Whether the portable kernels get such a node is not known yet.
    before = op.upstream(lambda other: other.channels_last)
    return any(other.is_a(*_MADE_CONTIGUOUS) and other.channels_last for other in before)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|Propagating input shapes failed|resize a static tensor",
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Sequential(nn.AdaptiveAvgPool2d((3, 4)), nn.Linear(4, 4))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
