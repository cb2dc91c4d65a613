"""A weight or bias that a layer packs is freed, so a second use of it crashes or reads garbage."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, PRODUCTS, Op


def _packs(op: Op, weight: Op) -> bool:
    data = op["mat1"] if op.is_a("addmm") else op.input
    return op.is_a(*CONVOLUTIONS_UP_TO_2D, *PRODUCTS) and weight != data


def _matches(op: Op) -> object:
    unpacked = [
        w for w in op.inputs if w.is_weight and not _packs(op, w) and not op.is_a("embedding")
    ]
    return any(_packs(user, weight) for weight in unpacked for user in weight.users)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|SIGSEGV|SIGBUS|out of bounds",
    off_by=ANY_VALUE,
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> object:
        return self.layer(x) * self.layer.bias


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4),)
