"""A mutated buffer's initial value is not saved by default. This is a known limit."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.written and op.written.is_weight,
    error="^wrong values|planned memory that nothing has written|never initialised",
    uninitialized=True,
    workaround="Serialize with `InitializedMutableBufferPass`, or set the buffer in a method.",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.uninitialized = nn.Buffer(torch.ones(3))

    def forward(self, x: torch.Tensor) -> object:
        return self.uninitialized.add_(x) * 2


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)
