"""Layer norm with no weight, or no bias, fails to load."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "VulkanBackend",
    releases=["1.5.0"],
    condition=lambda op: (
        op.is_a("layer_norm", "native_layer_norm") and not (op["weight"] and op["bias"])
    ),
    error="add_native_layer_norm_node",
)


def model() -> object:
    return nn.LayerNorm(8, elementwise_affine=False)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 8),)
