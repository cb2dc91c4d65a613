"""Group norm loses its variance when the mean is large beside the spread."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("group_norm", "native_group_norm"),
    workaround="Subtract a rough mean first.",
)


def model() -> object:
    return nn.GroupNorm(2, 4)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 5, 5) + 1000,)
