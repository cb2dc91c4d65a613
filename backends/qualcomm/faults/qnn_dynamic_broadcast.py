"""Broadcasting to a higher rank fails to lower if the smaller operand has a dynamic size."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    is_arithmetic = op.is_a("add", "sub", "mul", "div")
    return is_arithmetic and any(one.is_dynamic and one.rank < op.rank for one in op.inputs)


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="unhashable type: non-nested SymInt",
    avoidable=False,
    workaround="Give both operands one rank.",
)


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> object:
        return x + x.sum(0)


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 5, 4),)


def dynamic_shapes() -> object:
    return [{1: torch.export.Dim("tokens", min=2, max=9)}]
