"""A linear layer with a 1-D weight fails to run."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op["weight"].rank == 1,
    error="Error|Failed",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3))

    def forward(self, x: torch.Tensor) -> object:
        return F.linear(x, self.weight)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
