"""A transposed convolution with `output_padding` and a stride of 3 or more is wrong, or gives no
context binary.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*CONVOLUTIONS) and any(op["output_padding"] or ()) and max(op["stride"]) > 2
    ),
    error="^wrong values|context binary",
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.ConvTranspose2d(4, 6, 3, 3, output_padding=(2, 1))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 4, 5),)
