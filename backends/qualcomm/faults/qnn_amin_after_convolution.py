"""`amin` without `keepdim` fails to lower after a convolution, whose layout it is given."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("amin") and not op["keepdim"] and op.input.is_a(*CONVOLUTIONS),
    error="permute",
)


class Model(nn.Conv2d):
    def __init__(self) -> None:
        super().__init__(4, 4, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x).amin(1)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 4, 4),)
