"""The quantizer annotates a `cat` of integers or booleans, which its observers reject."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("cat") and any(one.is_integer or one.dtype == torch.bool for one in op.inputs)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="(histogram|linspace)_cpu. not implemented for",
    in_float=_matches,
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return lambda a, b: torch.cat((a, b))


def inputs() -> tuple[object, ...]:
    return torch.arange(4), torch.arange(3)
