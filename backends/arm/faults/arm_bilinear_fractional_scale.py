"""Bilinear resizing samples the wrong places if `scale_factor` times a size is not whole.

It takes the ratio of the rounded sizes for the scale.
"""

import torch
from torch import nn

from etconform.backends.arm.conditions import BACKENDS
from etconform.harness.faults.fault import ANY_VALUE, Fault
from etconform.harness.graph.op import Op


def _matches(op: Op) -> bool:
    if not op.is_a("upsample_bilinear2d") or op["align_corners"]:
        return False
    pairs = zip(op.input.shape[2:], op["scale_factors"] or (), strict=False)
    return any(size * scale % 1 for size, scale in pairs)


FAULT = Fault(
    BACKENDS,
    releases=["1.6.0"],
    condition=_matches,
    off_by=ANY_VALUE,
    workaround="`--guard` avoids it, and so does `recompute_scale_factor=True`.",
)


def model() -> object:
    return nn.Upsample(scale_factor=1.5, mode="bilinear")


def inputs() -> tuple[object, ...]:
    return (torch.randn(1, 2, 5, 7),)
