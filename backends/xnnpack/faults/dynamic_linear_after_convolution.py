"""In dynamic int8, a linear layer that reads a convolution's result directly fails to lower."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    """The copy back to NCHW is put between the layer and its dequantizing."""
    is_linear = op.is_a("linear") and op.rank == 4 and op.is_dynamically_quantized
    return is_linear and any(
        one.is_a(*CONVOLUTIONS) for one in op.upstream(lambda other: other.rank == 4)
    )


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Weight and Input should both be quantized",
    workaround="Flatten the result first.",
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return nn.Sequential(nn.Conv2d(3, 4, 1), nn.Linear(6, 5))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 6),)
