"""A broadcast `add` or `mul` misreads `channels_last`."""

import torch

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    broadcasts = len({other.shape for other in op.inputs}) > 1
    return op.is_a("add", "sub", "mul", "div") and op.channels_last and broadcasts


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=_matches,
    workaround="Make the input contiguous before it reaches the program.",
    off_by=ANY_VALUE,
)


def model() -> object:
    return torch.add


def inputs() -> tuple[object, ...]:
    return (
        torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        torch.randn(1, 3, 1, 1).to(memory_format=torch.channels_last),
    )
