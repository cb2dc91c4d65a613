"""A scalar beyond 65,504 becomes infinite in float16 arithmetic."""

import math

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.dtype == torch.float16 and any(65504 < abs(scalar) < math.inf for scalar in op.scalars)
    ),
    error="^wrong values|useless",
    workaround="Compute that step in float32.",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x * 100_000.0


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.25, 0.5], dtype=torch.float16),)
