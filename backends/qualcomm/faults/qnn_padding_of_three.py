"""Constant padding of three dimensions at once leaves other values in some of the padding."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("constant_pad_nd")
        and sum(map(any, zip(op["pad"][::2], op["pad"][1::2], strict=True))) > 2
    ),
    off_by=OffBy(each=lambda op, operands, result: result == op["value"]),
)


def model() -> object:
    return lambda x: F.pad(x, (0, 1, 2, 0, 1, 1), value=0.0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
