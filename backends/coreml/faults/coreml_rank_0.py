"""Reductions and moves over a dimension of a rank-0 tensor fail to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.input.rank == 0 and (op.gives("dim") or op.gives("dims")),
    error="^IndexError|axis should be in|Input perm",
    flow="coreml_mil",
)


def model() -> object:
    return lambda x: x.amax(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(()),)
