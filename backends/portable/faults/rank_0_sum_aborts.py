"""`sum` over dimension 0 of a rank-0 tensor aborts, and so do the norms that are made of it.

Its fast path asks for the size of that dimension.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("sum") and op.input.rank == 0,
    error="out of range",
    split_from="rank_0_dimension",
)


def model() -> object:
    return lambda x: x.sum(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
