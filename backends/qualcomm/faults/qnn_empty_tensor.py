"""Empty tensors kill lowering, give no context binary, or fail to run."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: any(0 in tensor.shape for tensor in [op, *op.inputs]),
    error="context binary|SIGFPE|SIGSEGV|empty indices|Fail to execute",
)


def model() -> object:
    return torch.abs


def inputs() -> tuple[object, ...]:
    return (torch.randn(0, 3),)
