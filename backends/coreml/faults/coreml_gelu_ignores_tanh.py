"""GELU ignores `approximate="tanh"`."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy

FAULT = Fault(
    "CoreMLBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("gelu") and op["approximate"] == "tanh",
    flow="coreml_mil",
    off_by=OffBy(absolute=5e-4),
)


def model() -> object:
    return nn.GELU("tanh")


def inputs() -> tuple[object, ...]:
    return (torch.tensor([-2.5, 2.5]),)
