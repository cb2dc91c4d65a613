"""`full` and `arange` are built as constants, which fails if their size is dynamic."""

import torch

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("full", "arange") and op.is_dynamic,
    error="SymIntArrayRef expected|non-nested SymInt|'Node' object",
    split_from="qnn_dynamic_shape",
)


def model() -> object:
    return lambda x: x + torch.full(x.shape, 0.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return (({0: torch.export.Dim("batch", max=8)},),)
