"""Softmax over the channels of a 4-D tensor fails to load if the batch is above 1."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("softmax", "log_softmax")
        and op.rank == 4
        and op["dim"] % 4 == 1
        and (op.shape[0] > 1 or op.is_dynamic)
    ),
    error="add_softmax_node",
)


def model() -> object:
    return nn.Softmax(1)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
