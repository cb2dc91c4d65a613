"""A permute of rank 0 is delegated, and fails to load."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("permute") and op.rank == 0,
    error="static transpose node",
)


def model() -> object:
    return lambda x: x.permute(())


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
