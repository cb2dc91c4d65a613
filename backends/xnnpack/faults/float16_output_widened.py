"""In static int8, a float16 convolution's result is written as float32, past its tensor's end."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, Op


def _matches(op: Op) -> object:
    """The passes that change a layout dequantize anew, and forget the dtype."""
    return op.is_a(*CONVOLUTIONS_UP_TO_2D) and op.dtype == torch.float16 and op.input_scale


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|SIGSEGV|SIGBUS|SIGABRT|out of bounds",
    off_by=ANY_VALUE,
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Conv2d(3, 4, 1).half()


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 3, 4, 4).half(),)
