"""`sin` and `cos` lose a thousandth of their argument, and 0.00015 near 0."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sin", "cos"),
    off_by=OffBy(absolute=1.6e-4, each=lambda op, operands, result: 1.2e-3 * operands[0].abs()),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return torch.sin


def inputs() -> tuple[object, ...]:
    return (torch.linspace(100, 900, 64).round(),)
