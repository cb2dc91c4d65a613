"""`pixel_shuffle` is neither delegated nor decomposed."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault

FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("pixel_shuffle"),
    error="RuntimeError: Node",
)


def model() -> object:
    return nn.PixelShuffle(2)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 4, 2, 2),)
