"""Integer `remainder` takes the dividend's sign."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("remainder") and op.is_integer,
    off_by=OffBy(
        each=lambda op, operands, result: (result != 0) & ((result < 0) != (operands[0] < 0))
    ),
)


def model() -> object:
    return lambda x: x.remainder(-3)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([4, 5]),)
