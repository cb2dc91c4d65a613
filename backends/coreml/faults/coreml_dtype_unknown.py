"""8-bit integers and complex numbers are partitioned, and then rejected."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(
        tensor.dtype in (torch.int8, torch.uint8, torch.complex64) for tensor in [op, *op.inputs]
    ),
    error="^KeyError: torch",
    flow="coreml_mil",
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.tensor([1, -2], dtype=torch.int8),)
