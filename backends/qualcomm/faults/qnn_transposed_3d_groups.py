"""A 3-D transposed convolution with groups is wrong."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.rank == 5 and (op.is_a("conv_transpose3d") or op["transposed"]) and op["groups"] > 1
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.ConvTranspose3d(4, 6, 3, groups=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 3, 4, 5),)
