"""The layout pass raises on a dynamic size that is an argument, as group norm's are."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("group_norm") and op.is_dynamic,
    error="'SymInt' object has no attribute 'shape'",
    # A pass raises, wherever the node runs.
    avoidable=False,
    split_from="qnn_dynamic_shape",
)


def model() -> object:
    return nn.GroupNorm(2, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4, 3, 3),)


def dynamic_shapes() -> object:
    return ({0: torch.export.Dim("batch", max=8)},)
