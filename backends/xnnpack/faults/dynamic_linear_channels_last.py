"""In dynamic int8, a linear layer with a `channels_last` input fails to run."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("linear") and op.input.channels_last and op.is_dynamically_quantized


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Propagating input shapes failed",
    workaround="Make the input contiguous.",
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return nn.Linear(5, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
