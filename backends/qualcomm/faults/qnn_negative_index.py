"""`index_put` with negative indices is wrong."""

import torch

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("index_put"),
    off_by=OffBy(each=lambda op, operands, result: any(i.lt(0).any() for i in operands[1:-1])),
)


def model() -> object:
    return lambda x, index, row: x.index_put((index,), row)


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 3), torch.tensor([-1]), torch.randn(3))
