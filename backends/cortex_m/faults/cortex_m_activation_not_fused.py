"""A layer computes on raw int8 if the clamp or ReLU after it cannot be fused: when its bounds
exclude 0, or its result shares a scale with other values, as in a concatenation.

The two were quantized as one, so the layer has no scale for its result.
"""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op

_CLAMPS = ("relu", "hardtanh", "clamp")
_JOINS = ("cat", "concat", "concatenate", "stack", "maximum", "minimum", "where")
# These have the scale of their inputs.
_SHARING = (
    *_JOINS,
    "avg_pool2d",
    "max_pool2d",
    "clone",
    "contiguous",
    "dropout",
    "flatten",
    "pad",
    "permute",
    "reshape",
    "select",
    "slice",
    "squeeze",
    "transpose",
    "unsqueeze",
    "view",
)


def _bounds(op: Op) -> tuple[object, object]:
    if op.is_a("hardtanh"):
        return op["min_val"], op["max_val"]
    return (0, None) if op.is_a("relu") else (op["min"], op["max"])


def _excludes_zero(op: Op) -> bool:
    low, high = (b if isinstance(b, int | float) else 0 for b in _bounds(op))
    return op.is_a(*_CLAMPS) and (low > 0 or high < 0)


def _is_joined_with_others(op: Op) -> bool:
    """With values that have other bounds."""
    seen, waiting = {op}, op.users
    while waiting:
        if (near := waiting.pop()).is_a(*_SHARING) and near not in seen:
            seen.add(near)
            waiting += near.users
    joins = (near for near in seen if near.is_a(*_JOINS))
    others = (one for join in joins for one in join.upstream(lambda o: o.is_a(*_SHARING)))
    return any(
        not one.is_a(*_SHARING) and (one.name, _bounds(one)) != (op.name, _bounds(op))
        for one in others
    )


def _matches(op: Op) -> bool:
    if not op.is_a(*_CLAMPS, "hardsigmoid") or len(op.input.users) != 1:
        return False
    is_convolution = op.input.is_a("conv2d", "conv_transpose2d") and op.input.channels_last
    has_kernel = is_convolution or op.input.is_a("linear", "add", "sub")
    return has_kernel and (_excludes_zero(op) or _is_joined_with_others(op))


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|must have the same dtype|Expecting input to have dtype",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grow = nn.Conv2d(3, 4, 1)

    def forward(self, x: torch.Tensor) -> object:
        return torch.cat((x, self.grow(x).relu()), 1)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 6, 6).contiguous(memory_format=torch.channels_last),)
