"""Powers of zero are wrong: the square of -0 is -4."""

import torch

from etconform.harness.faults.fault import Fault, Needs, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pow", "square"),
    off_by=OffBy(each=lambda op, operands, result: operands[0] == 0),
    needs=Needs.ZERO,
)


def model() -> object:
    return torch.square


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0, -0.0, 3.0]),)
