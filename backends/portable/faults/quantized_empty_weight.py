"""An empty weight gets one scale for all its channels, and dequantizing it aborts."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    return op.is_a("linear", *CONVOLUTIONS) and 0 in op["weight"].shape


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error=r"dequantize_per_channel_out.*scale.numel",
    in_float=_matches,
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Linear(0, 5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 0),)
