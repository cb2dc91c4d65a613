"""`channels_last` tensors are read as contiguous."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.channels_last for tensor in [op, *op.inputs]),
)


def model() -> object:
    return lambda x: x.amax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),)
