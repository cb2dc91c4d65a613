"""`any` and `all` of a whole tensor have shape [1]."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("any", "all") and op.rank == 0,
    error="^wrong shape",
    avoidable=False,
    workaround="Reshape the result.",
)


def model() -> object:
    return torch.any


def inputs() -> tuple[object, ...]:
    return (torch.tensor([True, False]),)
