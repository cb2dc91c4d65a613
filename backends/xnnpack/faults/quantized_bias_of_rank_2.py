"""In static int8 by channel, a linear layer whose bias is a row of rank 2 fails to lower."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("linear") and op["bias"] and op["bias"].rank == 2 and op.input_scale
    ),
    error="Invalid size of per channel quantization scales",
    workaround="Flatten the bias.",
    flow="xnnpack_static_int8_per_channel",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(5, 4))
        self.bias = nn.Parameter(torch.randn(1, 5))

    def forward(self, x: torch.Tensor) -> object:
        return F.linear(x, self.weight, self.bias)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4),)
