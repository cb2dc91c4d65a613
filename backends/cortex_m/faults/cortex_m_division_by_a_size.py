"""The quantizer fails on a division by a dynamic size."""

import torch
from torch import nn

from etconform.backends.cortex_m.flows import BACKEND_ID
from etconform.harness.faults.fault import Fault

FAULT = Fault(
    BACKEND_ID,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("div") and op.has_size_operand,
    error="Expected a FakeTensor in meta",
    avoidable=False,
    workaround="Use static sizes.",
)


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> object:
        return (x + x) / x.shape[0]


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return [{0: torch.export.Dim("tokens", min=2, max=9)}]
