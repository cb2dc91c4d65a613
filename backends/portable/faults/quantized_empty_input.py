"""An empty tensor has no range, and dynamic quantization fails on it."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    return op.is_a("linear", *CONVOLUTIONS) and 0 in op.input.shape


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="cannot compute aminmax over an empty dimension",
    in_float=_matches,
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return nn.Linear(4, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(0, 4),)
