"""Softmax and log softmax leave some rows unwritten, unless the rows come in fours.

Spare threads return before a barrier that the others wait at. Vulkan leaves that undefined, so
another driver than lavapipe may hide it.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: op.is_a("softmax", "log_softmax"),
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Softmax(-1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 10),)
