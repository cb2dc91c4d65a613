"""The quantizer fails on an embedding with a dynamic size, which it writes into the graph as a
name.
"""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("embedding") and op.is_dynamic,
    error="NameError: name .s",
    avoidable=False,
    workaround="Use static sizes.",
    flow="arm_tosa_int",
)


def model() -> object:
    return nn.Embedding(9, 4)


def inputs() -> tuple[object, ...]:
    return (torch.tensor([[1, 2], [3, 4], [8, 0]]),)


def dynamic_shapes() -> object:
    return [{0: torch.export.Dim("batch", min=2, max=9)}]
