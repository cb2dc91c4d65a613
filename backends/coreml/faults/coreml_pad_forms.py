"""Circular padding is partitioned, though MIL has none."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op["pad"] and op["mode"] == "circular",
    error="Pad mode should be",
    flow="coreml_mil",
)


def model() -> object:
    return nn.CircularPad2d(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
