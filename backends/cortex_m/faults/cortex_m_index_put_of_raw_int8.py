"""`index_put_` is given raw int8 values to write into a float buffer."""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_put") and op.written and op.written.is_weight,
    error="Index put requires the source and destination dtypes match",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cache = nn.Buffer(torch.zeros(5, 4))

    def forward(self, x: torch.Tensor, position: torch.Tensor) -> object:
        self.cache[position] = x + x
        return self.cache.cumsum(0)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return torch.randn(1, 4), torch.tensor([2])
