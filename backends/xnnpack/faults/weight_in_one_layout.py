"""A weight that a convolution shares with a transposed one is stored in one layout."""

import torch
from torch import nn
from torch.nn import functional as F

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _is_transposed(op: Op) -> bool:
    return bool(op["transposed"]) or op.name.startswith("conv_transpose")


def _matches(op: Op) -> object:
    if not (op.is_a(*CONVOLUTIONS) and _is_transposed(op)):
        return False
    others = [user for user in op["weight"].users if user.is_a(*CONVOLUTIONS)]
    return any(not _is_transposed(user) or user["groups"] != op["groups"] for user in others)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3, 3, 3))

    def forward(self, x: torch.Tensor) -> object:
        return F.conv_transpose2d(F.conv2d(x, self.weight), self.weight)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 5, 6),)
