"""`sum` and `cumsum` reject dimension 0 of a rank-0 tensor, and `log_softmax` gets it wrong."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sum", "cumsum", "log_softmax") and op.input.rank == 0,
    error="out of range|^wrong values",
)


def model() -> object:
    return lambda x: x.cumsum(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
