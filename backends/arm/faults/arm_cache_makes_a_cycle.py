"""In int8, attention over a KV cache that `index_put_` writes fails to lower, since the partitioner
leaves a cycle.
"""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_put") and op.written and op.written.is_weight,
    error="found dependency cycles",
    avoidable=False,
    workaround="Write the cache with `index_copy_`.",
    flow="arm_tosa_int",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.keys = nn.Buffer(torch.zeros(1, 2, 5, 4))
        self.values = nn.Buffer(torch.zeros(1, 2, 5, 4))

    def forward(self, x: torch.Tensor, position: torch.Tensor) -> object:
        query, key, value = x.chunk(3, -1)
        self.keys[:, :, position] = key
        self.values[:, :, position] = value
        visible = torch.arange(5) <= position[:, None]
        return F.scaled_dot_product_attention(query, self.keys, self.values, visible)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return torch.randn(1, 2, 1, 12), torch.tensor([0])
