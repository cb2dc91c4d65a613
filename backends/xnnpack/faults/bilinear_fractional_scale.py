"""Bilinear resizing uses the ratio of the sizes, not a fractional `scale_factor`."""

import torch
from torch import nn

from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> object:
    if not op.is_a("upsample_bilinear2d") or op["align_corners"]:
        return False
    scales = op["scale_factors"] or (op["scales_h"] or 1, op["scales_w"] or 1)
    return any(size * by % 1 for size, by in zip(op.input.shape[2:], scales, strict=True))


FAULT = Fault(
    "XnnpackBackend",
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
