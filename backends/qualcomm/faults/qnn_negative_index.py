"""`index_put` with negative indices is wrong."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_put"),
)


def model() -> object:
    return lambda x, index: x.index_put((index,), torch.ones(3))


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3), torch.tensor([-1]))
