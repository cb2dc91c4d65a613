"""Looking at a `slice` or a `select` fixes its dynamic sizes, so it fails to run at any others."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("slice", "select") and op.input.is_dynamic,
    error="resize a bounded tensor",
)


def model() -> object:
    return lambda x: x[:, 1:3]


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return (({0: torch.export.Dim("batch", max=8)},),)


def more_inputs() -> list[tuple[object, ...]]:
    return [(torch.randn(8, 4),)]
