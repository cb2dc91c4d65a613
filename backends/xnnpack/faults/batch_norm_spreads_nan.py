"""A batch norm that is not folded spreads NaN and ∞ to other pixels of their channel."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from etconform.harness.faults.fault import Fault, Needs, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    others = [dim for dim in range(result.dim()) if dim != 1]
    return ~result.isfinite().all(others, keepdim=True)


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=lambda op: "batch_norm" in op.name,
    needs=Needs.NON_FINITE,
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return nn.BatchNorm2d(3)


def inputs() -> tuple[object, ...]:
    image = torch.randn(2, 3, 4, 5)
    image[0, 2, 1, 1] = math.nan
    return (image,)
