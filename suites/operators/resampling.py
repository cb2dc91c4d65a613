"""Resizing, sampling and padding."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import Family, cases, varied
from etconform.harness.authoring.tensors import Shape, between, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import DYNAMIC_IMAGE, Ints

# Odd sizes: a fractional scale then differs from the ratio of the output to the input.
ODD_IMAGE = (2, 3, 5, 7)


def upsample(mode: str, tier: Tier) -> Family:
    @varied(tier=tier)
    @cases(size=[(8, 9)], tier=Tier.CORE)
    @cases(scale=[1.5], tier=Tier.CORE)
    @cases(scale=[1.0, 0.6, (3.0, 1.7)])
    @cases(size=[(1, 1), (3, 4)])
    @cases(shape=[(1, 17, 1, 2)])
    @cases(shape=DYNAMIC_IMAGE, size=[(8, 9), None])
    def family(
        shape: Shape = ODD_IMAGE,
        size: Ints | None = None,
        scale: float | tuple[float, ...] = 2.0,
        align_corners: bool | None = None,
    ) -> Case:
        factor = None if size else scale
        return Case(lambda x: F.interpolate(x, size, factor, mode, align_corners), [tensor(shape)])

    return family


upsample_nearest2d = upsample("nearest", Tier.CORE)
upsample_bilinear2d = upsample("bilinear", Tier.SMOKE)
upsample_bilinear2d = cases(align_corners=[True], tier=Tier.CORE)(upsample_bilinear2d)
upsample_bilinear2d = cases(align_corners=[True], scale=[1.5, 0.6])(upsample_bilinear2d)
upsample_bilinear2d = cases(align_corners=[True], size=[(1, 1), (8, 9)])(upsample_bilinear2d)


@cases(mode=["nearest", "linear"], shape=[(2, 3, 7)])
@cases(mode=["nearest-exact", "bicubic"])
@cases(mode=["nearest", "trilinear"], shape=[(1, 2, 3, 4, 5)])
@cases(mode=["bilinear"], antialias=[True], scale=[0.6])
def interpolate(
    mode: str, shape: Shape = ODD_IMAGE, scale: float = 1.5, antialias: bool = False
) -> Case:
    return Case(lambda x: F.interpolate(x, None, scale, mode, antialias=antialias), [tensor(shape)])


@cases(padding=["zeros", "border", "reflection"], align_corners=[False, True])
@cases(mode=["nearest", "bicubic"])
def grid_sample(
    mode: str = "bilinear", padding: str = "zeros", align_corners: bool = False
) -> Case:
    # Coordinates become integer indices, so they must be finite.
    grid = tensor((2, 4, 6, 2), values=between(-1.3, 1.3, strict=True))
    return Case(
        lambda x, grid: F.grid_sample(x, grid, mode, padding, align_corners),
        [tensor(ODD_IMAGE), grid],
    )


@cases(tier=Tier.CORE)
@cases(factor=[3])
@cases(layout=["channels_last"])
@cases(batch=["dynamic"])
def pixel_shuffle(factor: int = 2) -> Case:
    return Case(lambda x: F.pixel_shuffle(x, factor), [tensor((2, 2 * factor**2, 3, 5))])


@cases(tier=Tier.CORE)
@cases(factor=[3])
@cases(layout=["channels_last"])
def pixel_unshuffle(factor: int = 2) -> Case:
    return Case(lambda x: F.pixel_unshuffle(x, factor), [tensor((2, 3, 6, 12))])


@varied(tier=Tier.SMOKE)
@cases(value=[0.1], tier=Tier.CORE)
@cases(pad=[(0, 0), (2, 1), (0, 1, 2, 0, 1, 1), (0, 0, 0, 0, 0, 0, 1, 2), (-1, -2), (2, -1, -1, 1)])
@cases(value=[-torch.inf])
@cases(value=[0.1], dtype=[torch.float16, torch.float64])
@cases(value=[3], dtype=[torch.int64])
@cases(shape=DYNAMIC_IMAGE)
def constant_pad(
    shape: Shape = IMAGE, pad: tuple[int, ...] = (1, 2, 3, 0), value: float = 0
) -> Case:
    return Case(lambda x: F.pad(x, pad, value=value), [tensor(shape)])


def edge_pad(mode: str) -> Family:
    @cases(pad=[(1, 2, 3, 0)], tier=Tier.CORE)
    @cases(pad=[(2, 1), (2, -1, -1, 1), (1, 2, 0, 1, 2, 1)])
    @cases(pad=[(1, 2, 3, 0)], layout=["channels_last"])
    def family(pad: tuple[int, ...]) -> Case:
        shape = (2, 3, *(3, 4, 5)[-len(pad) // 2 :])
        return Case(lambda x: F.pad(x, pad, mode), [tensor(shape)])

    return family


reflection_pad = edge_pad("reflect")
replication_pad = edge_pad("replicate")
circular_pad = edge_pad("circular")
