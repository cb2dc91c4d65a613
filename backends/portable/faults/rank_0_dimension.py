"""`cumsum` rejects dimension 0 of a rank-0 tensor."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("cumsum") and op.input.rank == 0,
    error="out of range",
)


def model() -> object:
    return lambda x: x.cumsum(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
