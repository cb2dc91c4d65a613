"""ReLU, leaky ReLU and one-sided clamps turn ∞ into the largest float, their missing bound."""

import math

import torch

from etconform.backends.arm.conditions import BACKENDS, is_float
from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    is_open = op.is_a("clamp") and (op["min"] is None or op["max"] is None)
    return (is_open or op.is_a("relu", "leaky_relu", "clamp_min", "clamp_max")) and is_float(op)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    off_by=WHERE_NOT_FINITE,
    needs=Needs.NON_FINITE,
)


def model() -> object:
    return torch.relu


def inputs() -> tuple[object, ...]:
    return (torch.tensor([math.inf, 1.0]),)
