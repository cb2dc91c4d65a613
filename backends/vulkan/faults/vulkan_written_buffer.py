"""A partition that writes a buffer fails to run, since the call has no argument for that result."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: op.written and op.written.is_weight,
    error=r"num_inputs \+ num_outputs",
    avoidable=False,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros(5))

    def forward(self, x: torch.Tensor) -> object:
        return self.total.add_(x) * 2


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(5),)
