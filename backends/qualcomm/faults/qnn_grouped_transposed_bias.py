"""A quantized transposed convolution with groups reads its bias at the scales of other channels."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*CONVOLUTIONS)
        and ("transpose" in op.name or op["transposed"])
        and op.input_scale
        and op["bias"]
        and 1 < op["groups"] < op.shape[1]
    ),
    off_by=ANY_VALUE,
    flow="qnn_8a8w",
)


def model() -> object:
    layer = nn.ConvTranspose2d(4, 6, 3, groups=2)
    layer.weight.data[:, 0] *= 4
    nn.init.ones_(layer.bias)
    return layer


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 4, 5),)
