"""Integers are compared with a truncated scalar."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("eq", "ne", "ge", "gt", "le", "lt")
        and op.input.is_integer
        and any(s % 1 for s in op.scalars)
    ),
    off_by=OffBy(each=lambda op, operands, result: operands[0] == int(op.scalars[0])),
    avoidable=False,
    workaround="Cast the tensor first.",
)


def model() -> object:
    return lambda x: x >= 0.5


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0, 1], dtype=torch.int32),)
