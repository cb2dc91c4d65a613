"""The quantizer rejects a grouped transposed convolution that changes the number of channels.

It gives the bias one scale for each input channel.
"""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    is_grouped = op.is_a("conv_transpose2d") and op["groups"] > 1
    return is_grouped and bool(op["bias"]) and op["bias"].shape[0] != op["weight"].shape[0]


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    error="The size of tensor a .* must match the size of tensor b",
    avoidable=False,
    workaround="Add the bias separately.",
    flow="arm_tosa_int",
)


def model() -> object:
    return nn.ConvTranspose2d(4, 6, 3, groups=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 5, 5),)
