"""The quantizer's observers are moving averages, so state that starts at zero is clipped to a
sliver of its range.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.written and op.written.is_weight,
    error="has frozen its state",
    avoidable=False,
    workaround="Calibrate on hundreds of calls, or with `MinMaxObserver`.",
    flow="qnn_8a8w",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.last = nn.Buffer(torch.zeros(2, 5))

    def forward(self, x: torch.Tensor) -> object:
        change = self.last - x
        self.last.copy_(x)
        return change


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5),)


def more_inputs() -> list[tuple[object, ...]]:
    return [inputs(), inputs()]
