"""PReLU with a slope for each channel is wrong."""

import math

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("prelu") and math.prod(op["weight"].shape) > 1,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.slopes = nn.Parameter(torch.tensor([0.1, 0.5, 0.9]))

    def forward(self, x: torch.Tensor) -> object:
        return F.prelu(x, self.slopes)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 5),)
