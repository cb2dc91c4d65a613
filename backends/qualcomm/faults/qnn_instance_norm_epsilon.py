"""Instance norm ignores its `eps`."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import Op


def _off_by(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    x = operands[0]
    variance, mean = torch.var_mean(x, tuple(range(2, x.dim())), correction=0, keepdim=True)
    scale = operands[1].view(-1, *[1] * (x.dim() - 2)) if op["weight"] else 1
    return (x - mean) * scale * (variance.rsqrt() - (variance + op["eps"]).rsqrt())


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: op.is_a("instance_norm"),
    off_by=OffBy(each=_off_by),
    # It matters only where `eps` is near the variance, which no graph shows.
    avoidable=False,
    workaround="Use group norm, with a group for each channel.",
)


def model() -> object:
    return nn.InstanceNorm2d(3, eps=0.5)


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
