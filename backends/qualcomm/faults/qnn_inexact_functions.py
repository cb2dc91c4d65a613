"""Sigmoid, SiLU, ELU, hardswish, `log1p`, and the trigonometric and hyperbolic functions
are inexact near 0 or far from it.
"""

import torch

from etconform.harness.faults.fault import Fault

_INEXACT = (
    "asinh",
    "atan",
    "atan2",
    "cos",
    "elu",
    "glu",
    "hardswish",
    "log1p",
    "sigmoid",
    "silu",
    "sin",
    "sinh",
)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a(*_INEXACT),
)


def model() -> object:
    return torch.sigmoid


def inputs() -> tuple[object, ...]:
    return (torch.linspace(-30, 30, 256),)
