"""A pad with zeros fails to load if its input was int8 and its result stays in float."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    """A pass quantizes such a pad's result, and leaves its input in float."""
    if not op.is_a("pad", "constant_pad_nd") or op["mode"] not in (None, "constant"):
        return False
    # That is right for the pad which an int8 convolution with `padding="same"` decomposes into.
    users = map(Op, op.node.users)
    is_quantized = any(
        user.name.startswith("quantize")
        or (user.is_a(*CONVOLUTIONS) and user["weight"].dtype == torch.int8)
        for user in users
    )
    crops = any(isinstance(size, int) and size < 0 for size in op["pad"])
    return op.input_scale and not (op["value"] or crops or is_quantized)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="Failed to create StaticConstantPad node",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Sequential(nn.Linear(4, 4), nn.ZeroPad1d(1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
