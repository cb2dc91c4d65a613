"""Max pooling with dilation is partitioned, though MIL has none."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("max_pool") and max(op["dilation"]) > 1,
    error="does not support dilation",
    flow="coreml_mil",
    split_from="coreml_max_pool_forms",
)


def model() -> object:
    return nn.MaxPool2d(2, dilation=2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 6, 6),)
