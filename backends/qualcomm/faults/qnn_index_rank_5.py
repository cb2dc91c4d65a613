"""Indexing by a tensor fails, or is wrong, if its result has rank 5."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index") and op.rank == 5 and len(op.inputs) == 2,
    error="^wrong values|Fail to execute|context binary",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x, index: x[:, :, index]


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5), torch.tensor([[0, 1, 1], [1, 0, 1]]))
