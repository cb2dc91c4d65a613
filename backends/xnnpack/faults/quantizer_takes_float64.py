"""The quantizer annotates a float64 layer or `cat`, which `convert_pt2e` then cannot quantize."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import CONVOLUTIONS

FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("linear", "cat", *CONVOLUTIONS) and op.dtype == torch.float64,
    error="Expecting input to have dtype torch.float32, but got dtype: torch.float64",
    workaround="Convert the model to float32 first.",
    flow="xnnpack_static_int8_per_channel",
)


def model() -> object:
    return nn.Linear(4, 3).double()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4, dtype=torch.float64),)
