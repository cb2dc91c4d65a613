"""Arithmetic in place on a buffer fails to lower, since only its other operand is quantized."""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("add", "sub", "mul", "div") and op.written and op.input.is_weight


FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=_matches,
    error="KeyError: (0|N)",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros(2, 4))

    def forward(self, x: torch.Tensor) -> object:
        return self.total.add_(x) + x


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
