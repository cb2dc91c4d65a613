"""A convolution with `channels_last` filters fails to lower."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    weight = op["weight"] if op.is_a(*CONVOLUTIONS) else None
    return (
        weight and weight.channels_last and 1 not in (weight.shape[1], math.prod(weight.shape[2:]))
    )


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="to be NCHW in channels last|used in NHWC format in one place and NCHW in another",
)


def model() -> object:
    return nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 5).to(memory_format=torch.channels_last),)
