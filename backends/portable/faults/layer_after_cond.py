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

    def forward(self, x: torch.Tensor, flag: torch.Tensor) -> object:
        chosen = torch.cond(flag, lambda y: y.relu(), lambda y: y.tanh(), (self.first(x),))
        return self.last(chosen)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return torch.randn(2, 3, 4), torch.tensor(True)
