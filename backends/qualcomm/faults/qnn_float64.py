"""float64 tensors are read and written as if they were float32."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(tensor.dtype == torch.float64 for tensor in [op, *op.inputs]),
    off_by=ANY_VALUE,
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.randn(6, dtype=torch.float64),)
