"""A ReLU or a clamp after a layer is applied to raw int8 values if it is not fused."""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op

_CLAMPS = ("relu", "hardtanh", "clamp")
_LAYERS = ("linear", "conv2d", "conv_transpose2d", "add", "sub")


def _matches(op: Op) -> object:
    is_second = op.input.is_a(*_CLAMPS) and op.input.input.is_a(*_LAYERS)
    is_shared = op.input.is_a(*_LAYERS) and len(op.input.users) > 1
    return op.is_a(*_CLAMPS) and (is_second or is_shared)


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(8, 4)

    def forward(self, x: torch.Tensor) -> object:
        y = self.layer(x)
        return y.relu(), y


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 8) + 1,)
