"""The quantizer fails on a division by a dynamic size, whose reciprocal it takes as a tensor's."""

import torch

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("div") and op.has_size_operand,
    error="aten::reciprocal.*SymInt",
    avoidable=False,
    workaround="Use `mean`, or a static size.",
    flow="arm_tosa_int",
)


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> object:
        return x / x.shape[1]


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5),)


def dynamic_shapes() -> object:
    return [{1: torch.export.Dim("tokens", min=2, max=9)}]
