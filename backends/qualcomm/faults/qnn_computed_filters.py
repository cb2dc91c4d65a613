"""A quantized convolution fails to lower if its filters are computed, even from a weight."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("conv2d") and op.input_scale and not op["weight"].is_weight,
    error="KeyError: .scale.",
    avoidable=False,
    workaround="Store the filters as a weight.",
    flow="qnn_8a8w",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.randn(4, 3))

    def forward(self, x: torch.Tensor) -> object:
        return F.conv2d(x, self.matrix[:, :, None, None])


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 6),)
