"""Average pooling with `ceil_mode` is wrong in the windows that reach past the padding."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _is_last(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    """Along any dimension that is pooled."""
    found = torch.zeros_like(result, dtype=torch.bool)
    for dim in range(-int(op.name[-2]), 0):
        found.select(dim, -1).fill_(True)
    return found


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("avg_pool") and op["ceil_mode"],
    off_by=OffBy(each=_is_last),
)


def model() -> object:
    return nn.AvgPool2d(3, 2, 1, ceil_mode=True)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 10),)
