"""Softmax runs over the channels when its input comes from a convolution, a batch norm or a pool,
or is `channels_last`.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, Op

# The delegate holds what these give in NHWC, until one of the next list takes it.
_NHWC = (*CONVOLUTIONS_UP_TO_2D, "upsample_bilinear2d", "mean", "amax", "max", "prelu")
_POOLS = ("max_pool2d", "avg_pool2d", "adaptive_avg_pool2d")
_NCHW = ("view", "reshape", "flatten", "squeeze", "unsqueeze", "linear")


def _matches(op: Op) -> object:
    if not op.is_a("softmax", "safe_softmax") or op.rank != 4 or op["dim"] not in (-1, 3):
        return False
    before = op.upstream(lambda other: other.rank == 4 and not other.is_a(*_NCHW))
    given = [other for other in before if other.is_a("placeholder", "to", "clone", "contiguous")]
    return any(other.channels_last for other in given) or any(
        other.rank == 4 and (other.is_a(*_NHWC, *_POOLS) or "batch_norm" in other.name)
        for other in before
    )


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Sequential(nn.Conv2d(3, 4, 1), nn.Softmax(-1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 2, 5),)
