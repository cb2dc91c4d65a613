"""Batch norm's `eps` is taken to be 1e-9."""

from collections.abc import Sequence

import torch
from torch import nn

from etconform.harness.faults.fault import Fault, OffBy
from etconform.harness.graph.op import CONVOLUTIONS, Op


def _error(op: Op) -> torch.Tensor:
    """Of each channel's scale, as a share of it."""
    variance = op["running_var"].values
    return torch.zeros(1) if variance is None else (1 + op["eps"] / variance).sqrt() - 1


def _off_by(op: Op, operands: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
    x, *channels = operands
    *affine, mean, variance = (values.view(-1, *[1] * (x.dim() - 2)) for values in channels)
    scale = affine[0] if op["weight"] else 1
    return (x - mean) * scale * (variance.rsqrt() - (variance + op["eps"]).rsqrt())


FAULT = Fault(
    "QnnBackend",
    releases=["1.6.0"],
    condition=lambda op: (
        op.is_a("batch_norm", "native_batch_norm_legit_no_training")
        and op["running_var"]
        and not op.input.is_a(*CONVOLUTIONS)
        and _error(op).max() > 2**-10
    ),
    off_by=OffBy(each=_off_by),
)


def model() -> object:
    return nn.BatchNorm2d(3, eps=0.1).eval()


def inputs() -> tuple[object, ...]:
    return (torch.randn(2, 3, 4, 5),)
