"""Batch norm fails to lower in float16 or float64, since it takes such weights for quantized
ones.
"""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        "batch_norm" in op.name and op["weight"] and op.dtype in (torch.float16, torch.float64)
    ),
    error="quant_attrs",
    split_from="qnn_float64",
)


def model() -> object:
    return nn.BatchNorm2d(3).half().eval()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5).half(),)
