"""A mutated buffer's initial value is not saved. This is a known limit."""

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.faults.op import Op


def _strikes(op: Op) -> object:
    # A decomposed graph gives the new value as its first outputs, and names no buffer there.
    is_in_place = getattr(op.node.target, "_schema", None) and op.node.target._schema.is_mutable  # type: ignore[union-attr]
    written = [op.input, *op.input.upstream(lambda other: other.is_a("select", "slice"))]
    return is_in_place and any(other.is_weight for other in written)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_strikes,
    workaround="Serialize with `InitializedMutableBufferPass`, or set the buffer in a method.",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.ones(3))

    def forward(self, x: torch.Tensor) -> object:
        return self.total.add_(x) * 2


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.randn(3),)
