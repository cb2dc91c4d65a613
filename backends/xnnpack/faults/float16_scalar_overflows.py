"""A scalar beyond 65,504 becomes infinite in float16 arithmetic."""

import math

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_half = op.is_a("add", "sub", "mul", "div") and op.dtype == torch.float16
    return is_half and any(65504 < abs(scalar) < math.inf for scalar in op.scalars)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="^wrong values|useless",
    avoidable=False,
    workaround="Compute that step in float32. The portable kernels have the same fault.",
    off_by=ANY_VALUE,
)


def model() -> object:
    return lambda x: x * 100_000.0


def inputs() -> tuple[object, ...]:
    return (torch.tensor([0.25, 0.5], dtype=torch.float16),)
