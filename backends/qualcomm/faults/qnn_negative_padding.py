"""Negative padding is passed on as unsigned, and is wrong or fails to run."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("pad", "constant_pad_nd", "reflection_pad1d", "reflection_pad2d")
        and any(isinstance(n, int) and n < 0 for n in op["pad"] or op["padding"])
    ),
    error="^wrong values|Fail to execute",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: F.pad(x, (-1, -2))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
