"""Of two clamping activations after a layer, only one is applied."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import CONVOLUTIONS_UP_TO_2D, Op

_CLAMPS = ("relu", "relu6", "hardtanh")


def _matches(op: Op) -> object:
    fuses = op.input.input.is_a(
        *CONVOLUTIONS_UP_TO_2D, "linear", "addmm", "add", "sub", "mul", "batch_norm"
    )
    return op.is_a(*_CLAMPS) and op.input.is_a(*_CLAMPS) and fuses


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Hardtanh())


def inputs() -> tuple[object, ...]:
    return (9 * torch.randn(3, 4),)
