"""Batch norm with no bias does not subtract its mean."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _mean_after_scaling(
    op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor
) -> torch.Tensor:
    *_, mean, variance = operands
    scale = operands[1] if op["weight"] else 1
    return (scale * mean * variance.rsqrt()).view(-1, *[1] * (result.dim() - 2))


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("batch_norm", "native_batch_norm_legit_no_training")
        and op["running_mean"]
        and not op["bias"]
        and not op.input.is_a(*CONVOLUTIONS)
    ),
    off_by=OffBy(each=_mean_after_scaling),
)


def model() -> object:
    layer = nn.BatchNorm2d(3, affine=False)
    layer.running_mean = torch.ones(3)
    return layer.eval()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
