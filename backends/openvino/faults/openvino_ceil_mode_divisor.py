"""Average pooling with `ceil_mode` divides its last windows wrongly."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _last_windows(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    """Their divisor is too large, so they lose at most all of their value."""
    is_last = torch.zeros_like(result, dtype=torch.bool)
    for dim in range(-int(op.name[-2]), 0):
        is_last.select(dim, -1).fill_(True)
    return result * is_last


FAULT = Fault(
    "OpenvinoBackend",
    releases=["1.6.0"],
    condition=lambda op: op.name.startswith("avg_pool") and op["ceil_mode"],
    off_by=OffBy(each=_last_windows),
)


def model() -> object:
    return nn.AvgPool2d(3, 2, 1, ceil_mode=True)


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 8, 10),)
