"""A `channels_last` tensor with one channel or one pixel has an ambiguous layout, and fails."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.faults.op import Op


def _is_ambiguous(op: Op) -> bool:
    return op.channels_last and 1 in (op.shape[1], math.prod(op.shape[2:]))


def _strikes(op: Op) -> object:
    # Only at the edge of a delegate does the runtime read a layout.
    edge = [other for other in op.inputs if other.is_a("placeholder") and not other.is_weight]
    edge += [op] * any(user.is_a("output") for user in op.users)
    return any(map(_is_ambiguous, edge))


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_strikes,
    error="Propagating input shapes failed|resize a static tensor",
)


def model() -> object:
    return nn.Conv2d(1, 3, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 1, 6, 4).to(memory_format=torch.channels_last),)
