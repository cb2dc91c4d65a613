"""`amax` and `amin` abort on an empty batch."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("amax", "amin") and (0 in op.input.shape or op.input.is_dynamic),
    error="must be nonempty",
)


def model() -> object:
    return lambda x: x.amax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(0, 3),)
