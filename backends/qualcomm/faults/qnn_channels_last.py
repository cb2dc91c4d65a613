"""`channels_last` tensors are read as contiguous."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.channels_last for tensor in [op, *op.inputs]),
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x.amax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
