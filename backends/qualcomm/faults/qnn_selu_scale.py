"""SELU lacks its scale, since ELU's `scale` and `input_scale` are ignored."""

import torch
from torch.nn import functional as F

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("elu") and (op["scale"], op["input_scale"]) != (1, 1),
    off_by=OffBy(each=lambda op, operands, result: result - F.elu(operands[0], op["alpha"])),
)


def model() -> object:
    return F.selu


def inputs() -> tuple[object, ...]:
    return (torch.randn(64),)
