"""Softmax over the first of four dimensions fails to load."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: op.is_a("softmax", "log_softmax") and op.rank == 4 and op["dim"] % 4 == 0,
    error="Index out of bounds",
)


def model() -> object:
    return nn.Softmax(0)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
