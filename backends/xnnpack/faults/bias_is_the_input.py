"""A linear layer whose bias is also its input is taken to have a constant bias, and crashes."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op["bias"] == op["input"],
    error="^wrong values|SIGSEGV",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3))

    def forward(self, x: torch.Tensor) -> object:
        return F.linear(x, self.weight, x)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)
