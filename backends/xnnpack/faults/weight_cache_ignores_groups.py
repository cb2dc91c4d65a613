"""With the weight cache on, convolutions with equal weights and other `groups` may read garbage."""

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*CONVOLUTIONS)
        and any(twin.is_a(op.name) and twin["groups"] != op["groups"] for twin in op.twins)
    ),
    workaround="`--guard` avoids it, and so does `weight_cache_enabled=false` in the app.",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3, 3, 3))

    def forward(self, narrow: torch.Tensor, wide: torch.Tensor) -> object:
        return F.conv2d(narrow, self.weight), F.conv2d(wide, self.weight, groups=3)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return torch.randn(1, 3, 5, 5), torch.randn(1, 9, 5, 5)
