"""`bitwise_and` of integers is partitioned, though the converter takes only booleans."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("bitwise_and") and op.input.is_integer,
    error="only supports boolean input",
    flow="coreml_mil",
    split_from="coreml_integer_operand",
)


def model() -> object:
    return torch.bitwise_and


def inputs() -> tuple[object, ...]:
    return tuple(torch.tensor([[6, 5], [3, 4]], dtype=torch.int32))
