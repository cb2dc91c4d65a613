"""Where a lower bound exceeds the upper, `clamp` gives the lower."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("clamp") and len(op.inputs) == 3,
    flow="coreml_mil",
    off_by=OffBy(each=lambda op, operands, result: operands[1] > operands[2]),
)


def model() -> object:
    return torch.clamp


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.0]), torch.tensor([2.0]), torch.tensor([1.0]))
