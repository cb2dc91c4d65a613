"""A linear layer can be wrong, or fail to run, when a portable kernel hands it `channels_last`."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.faults.op import Op


def _strikes(op: Op) -> object:
    # Which nodes the portable kernels get is not known yet, so any of them may be the one.
    return op.is_a("linear") and op.input.channels_last and not op.input.is_a("placeholder")


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_strikes,
    error="^wrong values|Propagating input shapes failed|resize a static tensor",
)


def model() -> object:
    return nn.Sequential(nn.AdaptiveAvgPool2d((3, 4)), nn.Linear(4, 4))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
