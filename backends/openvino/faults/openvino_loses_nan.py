"""Clamps, maxima, max pools, `exp` and softmax lose NaN, and `argmax`, `sort` and `topk` misplace
it.
"""

import math

import torch

from etconform.harness.faults.fault import Fault, Needs

_CLAMPS = ("relu", "clamp", "hardtanh", "hardsigmoid", "maximum", "minimum")
_CHOICES = ("amax", "amin", "max", "min", "argmax", "argmin", "sort", "topk")


FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a(*_CLAMPS, *_CHOICES, "exp", "softmax", "log_softmax") or "max_pool" in op.name
    ),
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.relu


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan] * 17),)
