"""A softmax of rank 0 is delegated, and fails to run.

The partitioner takes `dim=-1` for the last dimension, though there is none.
"""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("softmax") and op.rank == 0,
    error="Propagating input shapes failed",
    split_from="rank_0",
)


def model() -> object:
    return lambda x: x.softmax(-1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
