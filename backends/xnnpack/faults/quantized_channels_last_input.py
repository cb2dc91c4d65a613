"""In int8, `add`, `mul`, `cat` and linear layers fail to run on a `channels_last` input."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_quantized = op.input_scale or op.is_dynamically_quantized
    return op.is_a("add", "mul", "cat", "linear") and op.input.channels_last and is_quantized


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Propagating input shapes failed|resize a static tensor",
    workaround="Make the input contiguous.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return torch.add


def inputs() -> tuple[object, ...]:
    return tuple(torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last) for _ in range(2))
