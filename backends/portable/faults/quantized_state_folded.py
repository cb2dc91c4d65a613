"""Quantizing folds a buffer into a constant, unless a `copy_` or an `index_put_` writes it."""

import functools

import torch
from torch import nn

from etconform.harness.faults.fault import Fault
from etconform.harness.graph.op import Op


def _is_known_write(op: Op) -> bool:
    """`convert_pt2e` knows one by these words in its operator's name."""
    return any(word in str(op.node.target) for word in ("copy_", "put_"))


@functools.lru_cache(maxsize=1)
def _folded(graph: torch.fx.Graph) -> set[Op]:
    """What is computed from weights alone, with a buffer among them that is taken for one."""
    ops = [Op(node) for node in graph.nodes]
    unknown = {op.written for op in ops} - {op.written for op in ops if _is_known_write(op)}
    constants, folded = set[Op](), set[Op]()
    for op in ops:
        if op.is_weight or (op.inputs and constants.issuperset(op.inputs)):
            constants.add(op)
            if (op.is_weight and op in unknown) or folded.intersection(op.inputs):
                folded.add(op)
    return folded


def _matches(op: Op) -> object:
    return _folded(op.node.graph).intersection(op.inputs)


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    error="quantizing has frozen its state",
    in_float=_matches,
    workaround="`--guard` avoids it, and so does writing the buffer with `copy_`.",
    flow="xnnpack_static_int8_per_channel",
)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.left = nn.Buffer(torch.zeros(3))

    def forward(self, x: torch.Tensor) -> object:
        before = self.left + x
        self.left.sub_(x)
        return before


def model() -> object:
    return Model()


def inputs() -> tuple[object, ...]:
    return (torch.rand(3),)


def more_inputs() -> list[tuple[object, ...]]:
    return [inputs(), inputs()]
