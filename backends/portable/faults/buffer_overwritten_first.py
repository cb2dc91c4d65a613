"""A buffer that is copied into another is overwritten first."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("copy") and len(op.inputs) == 2 and all(other.is_weight for other in op.inputs)
    ),
    workaround="Keep the history in one buffer.",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.a, self.b = nn.Buffer(torch.zeros(3)), nn.Buffer(torch.zeros(3))

    def forward(self, x: torch.Tensor) -> object:
        oldest = self.a - x
        self.a.copy_(self.b)
        self.b.copy_(x)
        return oldest


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)


def more_inputs() -> list[tuple[object, ...]]:
    return [inputs(), inputs()]
