"""In float16, layers and clamping activations turn NaN into a bound."""

import math

import torch
from torch import nn

from etconform.harness.faults.fault import WHERE_NOT_FINITE, Fault, Needs
from etconform.harness.graph.op import CONVOLUTIONS, PRODUCTS
from etconform.harness.processors.known import PROCESSORS

_CLAMPED = (*CONVOLUTIONS, *PRODUCTS, "relu", "hardtanh", "clamp")


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: op.dtype == torch.float16 and op.is_a(*_CLAMPED),
    needs=Needs.NON_FINITE,
    # Any may have it, and the first is sure to.
    processors=["x86-avx2", *PROCESSORS],
    off_by=WHERE_NOT_FINITE,
)


def model() -> object:
    return nn.Linear(4, 4).half()


def inputs() -> tuple[object, ...]:
    return (torch.full((2, 4), math.nan).half(),)
