"""With only SSE, and with SME, float32 layers turn NaN into an infinity."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs
from etconform.harness.graph.op import CONVOLUTIONS, PRODUCTS

_CLAMPED = (*CONVOLUTIONS, *PRODUCTS, "relu", "hardtanh", "clamp")


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.dtype == torch.float32 and op.is_a(*_CLAMPED),
    needs=Needs.NON_FINITE,
    processors=["x86-sse4", "arm-max"],
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return nn.Linear(4, 4)


def inputs() -> tuple[object, ...]:
    return (torch.full((2, 4), math.nan),)
