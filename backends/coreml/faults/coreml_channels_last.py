"""`channels_last` tensors are partitioned, and then rejected."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.channels_last for tensor in [op, *op.inputs]),
    error="non-contiguous dim order|Only contiguous memory format",
    flow="coreml_mil",
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
