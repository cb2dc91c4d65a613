"""A padded `avg_pool2d` with `count_include_pad=False` ignores a `divisor_override` that equals its
window.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("avg_pool2d") and op["divisor_override"] and any(op["padding"]),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.AvgPool2d(2, padding=1, count_include_pad=False, divisor_override=4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
