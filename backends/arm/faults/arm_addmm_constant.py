"""The quantizer rejects `addmm` with a constant addend, which it cannot multiply by `beta`."""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("addmm") and op.input.is_weight,
    error="object has no attribute 'to_tensor'",
    avoidable=False,
    workaround="Use `linear`.",
    flow="arm_tosa_int",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> object:
        return torch.addmm(self.layer.bias, x, self.layer.weight)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 4),)
