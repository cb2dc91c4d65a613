"""NNCF fails on a linear layer with a 1-D input."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op.input.rank == 1,
    error="iteration over a N-d tensor",
    flow="openvino_int8",
)


def model() -> object:
    return nn.Linear(7, 5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(7),)
