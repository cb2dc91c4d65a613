"""With the weight cache on, dynamic int8 layers with equal weights share one bias."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _is_dynamic_int8(op: Op) -> bool:
    return op.is_a("linear", *CONVOLUTIONS) and op.is_dynamically_quantized


def _has_another_bias(op: Op, twin: Op) -> bool:
    one, other = (layer["bias"] and layer["bias"].values for layer in (op, twin))
    return one is not other if one is None or other is None else not one.equal(other)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        _is_dynamic_int8(op)
        and any(_is_dynamic_int8(twin) and _has_another_bias(op, twin) for twin in op.twins)
    ),
    flow="xnnpack_dynamic_int8_per_channel",
    workaround="`--guard` avoids it, and so does `weight_cache_enabled=false` in the app.",
    off_by=ANY_VALUE,
)


def model() -> object:
    first, second = nn.Linear(6, 6), nn.Linear(6, 6)
    second.weight = first.weight
    return nn.Sequential(first, second)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 6),)
