"""NNCF fails on arithmetic with a dynamic size, of which it wants statistics."""

import torch

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    return op.is_a("add", "sub", "mul", "div") and op.has_size_operand


FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=_matches,
    error="`isempty` is not implemented for",
    avoidable=False,
    workaround="Use static sizes.",
    flow="openvino_int8",
)


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> object:
        return x.sum(0) / x.shape[0]


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(5, 4),)


def dynamic_shapes() -> object:
    return [{0: torch.export.Dim("tokens", min=2, max=9)}]
