"""A linear layer inside `cond` or `map` is neither delegated nor decomposed."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

_KEPT_WHOLE = ("linear", "prelu", "elu", "hardswish", "max_pool2d", "upsample_bilinear2d")


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_nested and op.is_a(*_KEPT_WHOLE),
    error="RuntimeError: Node",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(3, 3)

    def forward(self, x: torch.Tensor) -> object:
        return torch.cond(x.sum() > 0, lambda y: self.layer(y), torch.neg, (x,))


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3),)
