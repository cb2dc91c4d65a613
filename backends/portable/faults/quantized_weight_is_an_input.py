"""Quantizing by channel aborts if the weight is an input, since the kernel wants float64 scales."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    return op.is_a("linear", *CONVOLUTIONS) and not op["weight"].is_weight


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error=r"quantize_per_channel_out.*scale.scalar_type\(\) == ScalarType::Double",
    in_float=_matches,
    flow="xnnpack_dynamic_int8_per_channel",
)


def model() -> object:
    return F.linear


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 4), torch.randn(3, 4)
