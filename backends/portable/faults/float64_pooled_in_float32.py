"""Adaptive average pooling sums float64 in float32."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from etconform.harness.faults import amounts
from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    window = math.prod(
        n // m + 2 for n, m in zip(operands[0].shape[-2:], result.shape[-2:], strict=True)
    )
    return torch.finfo(torch.float32).eps * window * amounts.largest_in_float32(operands[0])


FAULT = Fault(
    None,
    releases=["1.6.0"],
    condition=lambda op: op.is_a("adaptive_avg_pool2d") and op.dtype == torch.float64,
    split_from="float64_in_float32",
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return nn.AdaptiveAvgPool2d((2, 3))


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7, dtype=torch.float64),)
