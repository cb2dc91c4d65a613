"""A mutated buffer starts as garbage."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.written and op.written.is_weight,
    avoidable=False,
    varies=True,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros(3))

    def forward(self, x: torch.Tensor) -> object:
        return self.total.add_(x) * 2


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)
