"""Powers of zero are wrong: its square is -4."""

import torch

from etconform.harness.faults.fault import Fault, Needs

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pow", "square"),
    needs=Needs.ZERO,
)


def model() -> object:
    return torch.square


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0, -0.0, 3.0]),)
