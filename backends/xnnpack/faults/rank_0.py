"""A permute or a softmax of rank 0 fails to load or to run."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("permute", "softmax") and op.rank == 0,
    error="static transpose node|Propagating input shapes failed",
)


def model() -> object:
    return lambda x: x.permute(())


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
