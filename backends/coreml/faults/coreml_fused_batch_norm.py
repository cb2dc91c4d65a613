"""A scale and a shift by channel become a batch norm, whose epsilon shrinks them by 5e-6."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("group_norm", "native_group_norm") and op["weight"],
    flow="coreml_mil",
)


def model() -> object:
    norm = nn.GroupNorm(4, 4)
    nn.init.normal_(norm.weight)
    nn.init.normal_(norm.bias)
    return norm


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 5, 6),)
