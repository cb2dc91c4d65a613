"""`index_select` with a rank-0 index fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_select") and op["index"].rank == 0,
    error="tensor has no dimensions",
)


def model() -> object:
    return lambda x, index: x.index_select(0, index)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3), torch.tensor(1))
