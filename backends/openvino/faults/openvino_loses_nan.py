"""Clamps, maxima and max pools lose NaN, since their comparisons pass it over."""

import math

import torch

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs

_CLAMPS = ("relu", "clamp", "hardtanh", "hardsigmoid", "maximum", "minimum")

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a(*_CLAMPS, "amax", "amin", "max", "min") or "max_pool" in op.name,
    off_by=WHERE_NOT_FINITE,
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.relu


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.nan] * 17),)
