"""A Python scalar is rounded to float32 in float64 arithmetic."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("add", "sub", "rsub", "mul", "div") and op.dtype == torch.float64 and op.scalars
    ),
    workaround="Pass the scalar as a float64 tensor.",
)


def model() -> object:
    return lambda x: x * 0.1


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, dtype=torch.float64),)
