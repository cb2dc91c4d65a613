"""Bilinear resizing of float64 works out its weights in float32."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    """A weight is the fraction of a position, which is as large as the image."""
    data = operands[0]
    largest = data.abs().nan_to_num(0.0, 0.0).max()
    return 4 * torch.finfo(torch.float32).eps * sum(data.shape[-2:]) * largest


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("upsample_bilinear2d") and op.dtype == torch.float64,
    split_from="float64_in_float32",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return nn.Upsample(size=(7, 9), mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7, dtype=torch.float64),)
