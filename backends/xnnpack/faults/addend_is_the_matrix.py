"""`addmm` whose addend is also its matrix fails to lower.

The delegate counts distinct inputs, and expects one for each operand.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("addmm") and len(set(op.inputs)) < 3,
    error="Invalid input type map",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3))

    def forward(self, x: torch.Tensor) -> object:
        return torch.addmm(x, x, self.weight)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 3),)
