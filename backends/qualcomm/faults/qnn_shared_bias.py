"""A quantized convolution that is applied twice reads its bias at the wrong scale in one of its
uses.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*CONVOLUTIONS)
        and op.input_scale
        and op["bias"]
        and sum(user.is_a(*CONVOLUTIONS) for user in op["bias"].users) > 1
    ),
    off_by=ANY_VALUE,
    flow="qnn_8a8w",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Conv2d(3, 3, 1)

    def forward(self, x: torch.Tensor) -> object:
        return self.layer(x), self.layer(x * 10)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 6, 8),)
