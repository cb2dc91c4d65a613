"""Resizing an input fails to lower."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("resize"),
    error="num_mutated_inp",
)


def model() -> object:
    return lambda x: torch.ops.aten.resize_(x, [4])


def inputs() -> tuple[object, ...]:
    return (torch.randn(6),)
