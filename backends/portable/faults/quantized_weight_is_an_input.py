"""Quantizing by channel aborts if the weight is an input, since the kernel wants float64 scales."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    """A buffer that is written is as much an input."""
    if not op.is_a("linear", *CONVOLUTIONS):
        return False
    weight = op["weight"]
    is_quantized_late = any(Op(user).is_a("quantize_per_channel") for user in weight.node.users)
    readers = [*weight.users, *(user for view in weight.users for user in view.users)]
    is_written = any(reader.written == weight for reader in readers)
    return not weight.is_weight or is_written or is_quantized_late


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
