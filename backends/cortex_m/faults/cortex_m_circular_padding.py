"""Circular padding is quantized, and then copied into a float tensor that is read as int8."""

import torch
import torch.nn.functional as F

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pad") and op["mode"] == "circular",
    error="Expecting input to have dtype: torch.int8",
)


def model() -> object:
    return lambda x: F.pad(x, (1, 1, 1, 1), "circular")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 4, 4),)
