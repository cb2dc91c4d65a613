"""Layer norm over more than one dimension fails to load."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("layer_norm", "native_layer_norm") and len(op["normalized_shape"]) > 1
    ),
    error="add_native_layer_norm_node",
)


def model() -> object:
    return nn.LayerNorm((4, 8))


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, 8),)
