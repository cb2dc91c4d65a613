"""A `channels_last` tensor with one channel or one pixel has an ambiguous layout, and fails."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _is_ambiguous(op: Op) -> bool:
    return op.channels_last and 1 in (op.shape[1], math.prod(op.shape[2:]))


def _matches(op: Op) -> object:
    # The runtime reads a layout at a delegate's edge, and any node may come to lie at one.
    return any(_is_ambiguous(other) and not other.is_weight for other in (op, *op.inputs))


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Propagating input shapes failed|resize a static tensor",
)


def model() -> object:
    return nn.Conv2d(1, 3, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 1, 6, 4).to(memory_format=torch.channels_last),)
