"""A linear layer after `cond` gets the wrong input."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op.input.is_a("cond"),
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> object:
        return self.last(torch.cond(x.sum() > 0, torch.tanh, torch.neg, (self.first(x),)))


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
