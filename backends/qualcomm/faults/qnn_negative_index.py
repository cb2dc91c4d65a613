"""`index_put` with negative indices is wrong."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_put"),
)


def model() -> object:
    return lambda x, index, row: x.index_put((index,), row)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3), torch.tensor([-1]), torch.randn(3))
