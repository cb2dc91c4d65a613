"""Group norm of rank 3 is wrong if its batch is over 1."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("group_norm", "native_group_norm") and op.rank == 3 and op.shape[0] > 1
    ),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.GroupNorm(2, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(3, 4, 17),)
