"""PReLU applies its slopes along the last dimension, and not along the channels.

After a convolution or a batch norm the channels are last.
"""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("prelu")
        and math.prod(op["weight"].shape) > 1
        and op.rank > 2
        and not (op.input.is_a(*CONVOLUTIONS) or "batch_norm" in op.input.name)
    ),
    off_by=OffBy(each=lambda op, operands, result: operands[0] < 0),
)


def model() -> object:
    layer = nn.PReLU(3)
    layer.weight.data = torch.tensor([0.1, 0.5, 0.9])
    return layer


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 5),)
