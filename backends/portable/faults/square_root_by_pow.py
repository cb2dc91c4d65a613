"""Powers of ±0.5 differ from PyTorch's at -0 and -∞."""

import math

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pow") and any(abs(scalar) == 0.5 for scalar in op.scalars),
    workaround="Use `sqrt` or `rsqrt`.",
    off_by=OffBy(each=lambda op, operands, result: (operands[0] == 0) | operands[0].isneginf()),
)


def model() -> object:
    return lambda x: x**0.5


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-math.inf, 4.0]),)
