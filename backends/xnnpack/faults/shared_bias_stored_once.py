"""In static int8, a bias that layers share is stored for the first, so the others are wrong or
fail to load. A layer that is called twice is enough.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, Op

_LAYERS = ("linear", *CONVOLUTIONS_UP_TO_2D)


def _grid(layer: Op) -> object:
    """A bias's step is the input's times the weight's. In a float layer it has none."""
    is_int8 = layer.input_scale and layer["weight"].dtype == torch.int8
    return (layer.input_scale, layer["weight"]) if is_int8 else None


def _matches(op: Op) -> object:
    """The first layer too: it would pack and free a weight that the others then dequantize."""
    if not op.is_a(*_LAYERS) or not op["bias"] or not op["bias"].is_weight:
        return False
    return len({_grid(user) for user in op["bias"].users if user.is_a(*_LAYERS)}) > 1


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|Failed to create .*(convolution|linear) node",
    # If the weight is shared too, the weight cache gives the layer the first one's scales.
    off_by=ANY_VALUE,
    flow="xnnpack_static_int8_per_channel",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(8, 8)

    def forward(self, x: torch.Tensor) -> object:
        return self.layer(self.layer(self.layer(x)))


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 8),)
