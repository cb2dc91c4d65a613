"""Reductions and softmax of a rank-0 tensor fail to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.input.rank == 0 and op.gives("dim"),
    error="modulo by zero|support 0d input",
)


def model() -> object:
    return lambda x: x.amax(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
