"""A linear layer with a dynamic size fails to lower, since it is reshaped by symbolic sizes."""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear") and op.is_dynamic,
    error="'Node' object has no attribute 'node'|doesn't support shape extension",
)


def model() -> object:
    return nn.Linear(4, 3)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5, 4),)


def dynamic_shapes() -> object:
    return [{1: torch.export.Dim("tokens", min=2, max=9)}]
