"""A 1-D convolution that is applied twice fails to lower.

The pass that makes it 2-D reshapes the weight in place, and then takes the second use for 2-D.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _matches(op: Op) -> object:
    if not op.is_a(*CONVOLUTIONS) or op["weight"].rank != 3:
        return False
    return next(user for user in op["weight"].users if user.is_a(*CONVOLUTIONS)) != op


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="non-NHWC compatible",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Conv1d(2, 2, 1)

    def forward(self, x: torch.Tensor) -> object:
        return self.layer(self.layer(x))


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5),)
