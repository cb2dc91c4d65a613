"""ELU is up to 0.0001 off near 0, and at 0 itself."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("elu"),
    off_by=OffBy(
        each=lambda op, operands, result: (
            1e-4 * max(1, abs(op["alpha"])) * (operands[0].abs() < 0.1)
        )
    ),
    split_from="qnn_inexact_functions",
)


def model() -> object:
    return F.elu


def inputs() -> tuple[object, ...]:
    return (torch.zeros(8),)
