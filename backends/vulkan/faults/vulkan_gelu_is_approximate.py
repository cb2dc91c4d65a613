"""The exact GELU is computed by the tanh approximation, which is off by up to 0.0005."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: op.is_a("gelu") and op["approximate"] == "none",
    off_by=OffBy(absolute=5e-4),
)


def model() -> object:
    return nn.GELU()


def inputs() -> tuple[object, ...]:
    return (torch.randn(4, 16) * 2,)
