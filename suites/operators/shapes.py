"""Operators that move elements without changing them."""

import torch

from etconform.harness.authoring.families import Family, cases, varied
from etconform.harness.authoring.tensors import Shape, Size, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE, RANKS
from etconform.suites.operators.common import DYNAMIC_IMAGE, Ints, Operator

# These compute nothing, so one float dtype besides float32 says enough.
MORE_FLOATS = ["bfloat16", "float64"]


@varied(tier=Tier.SMOKE)
@cases(dim=[0, -1], tier=Tier.CORE)
@cases(lengths=[(3, 1, 2)], tier=Tier.CORE)
@cases(lengths=[(3,), (3, 0, 2), (1, 2, 3, 4), (1, 2, 3, 4, 5), (1, 2, 1, 3, 1, 2)])
@cases(dim=[0, -1], layout=["channels_last"])
@cases(dim=[0], shape=[RANKS[1], RANKS[-1]])
@cases(lengths={"dynamic": (Size("left", 3, 1, 6), Size("right", 2, 1, 5))})
@cases(dtype=[torch.int64, torch.bool])
def cat(shape: Shape = IMAGE, lengths: Shape = (3, 2), dim: int = 1) -> Case:
    axis = dim % len(shape)
    parts = [(*shape[:axis], length, *shape[axis + 1 :]) for length in lengths]
    return Case(lambda *parts: torch.cat(parts, dim), tensors(parts))


@cases(dtype=[torch.float16, torch.int32])
def cat_promoted(dtype: torch.dtype) -> Case:
    return Case(lambda *parts: torch.cat(parts), [tensor((2, 5)), tensor((3, 5), dtype)])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(dim=[0, -1], count=[1, 3])
@cases(shape=[()], dim=[0])
def stack(shape: Shape = IMAGE, count: int = 2, dim: int = 1) -> Case:
    return Case(lambda *parts: torch.stack(parts, dim), tensors([shape] * count))


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(sizes=[(1, 3, 1)], tier=Tier.CORE)
@cases(sizes=[9, (2, 0, 3)])
@cases(sizes=[1], dim=[0, 1])
def split(sizes: Ints = 2, dim: int = -1) -> Case:
    return Case(lambda x: x.split(sizes, dim), [tensor(IMAGE)])


@cases(dim=[1, -1])
def chunk(dim: int) -> Case:
    return Case(lambda x: x.chunk(2, dim), [tensor(IMAGE)])


@cases(dim=[0, -2])
def unbind(dim: int) -> Case:
    return Case(lambda x: x.unbind(dim), [tensor(IMAGE)])


@varied(tier=Tier.SMOKE, without=MORE_FLOATS)
@cases(dim=[-1], span=[(-3, None), (0, None, 2)], tier=Tier.CORE)
@cases(span=[(None, -1), (-99, 2), (1, 99), (2, 1), (7, 9), (1, 99, 3)])
@cases(dim=[0, 2])
@cases(dim=[-1], layout=["channels_last"])
@cases(dim=[2], span=[(1, -1), (-2, None)], shape=DYNAMIC_IMAGE)
@cases(dtype=[torch.int64])
def slice_(
    shape: Shape = (2, 4, 3, 5), dim: int = 1, span: tuple[int | None, ...] = (1, 3)
) -> Case:
    # Indexing with brackets would tidy the bounds before the backend saw them.
    return Case(lambda x: torch.ops.aten.slice(x, dim, *span), [tensor(shape)])


@cases(start=[1, -3])
def narrow(start: int) -> Case:
    return Case(lambda x: x.narrow(2, start, 2), [tensor(IMAGE)])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(dim=[0, -1], index=[0, -1])
@cases(shape=[(7,)], dim=[0])
@cases(shape=DYNAMIC_IMAGE, dim=[2], index=[-1])
def select(shape: Shape = IMAGE, dim: int = 1, index: int = 2) -> Case:
    return Case(lambda x: x.select(dim, index), [tensor(shape)])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(shape=[(), (1, 5), (3, 1)], size=[(2, 3, 5)])
@cases(size=[(-1, -1, -1, -1), (-1, 0, -1, -1)])
def expand(shape: Shape = (2, 1, 4, 1), size: tuple[int, ...] = (-1, 3, -1, 5)) -> Case:
    return Case(lambda x: x.expand(size), [tensor(shape)])


@varied(tier=Tier.SMOKE, without=MORE_FLOATS)
@cases(order=[(0, 3, 1, 2), (1, 0)], tier=Tier.CORE)
@cases(order=[(), (0,), (2, 0, 1), (0, 1, 2, 3), (-1, -2, 0, 1), (4, 2, 0, 3, 1)])
@cases(order=[(5, 0, 3, 1, 4, 2)])
@cases(order=[(0, 3, 1, 2)], layout=["channels_last"])
@cases(dtype=[torch.int8, torch.int64])
def permute(order: tuple[int, ...] = (0, 2, 3, 1)) -> Case:
    return Case(lambda x: x.permute(order), [tensor((*IMAGE, 1, 2)[: len(order)])])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(dims=[(-1, -2)], tier=Tier.CORE)
@cases(dims=[(0, 3), (1, 1)])
@cases(dims=[(0, -1)], shape=[(), (17, 65)])
def transpose(shape: Shape = IMAGE, dims: tuple[int, int] = (1, 2)) -> Case:
    return Case(lambda x: x.transpose(*dims), [tensor(shape)])


def reshaping(op: Operator, tier: Tier) -> Family:
    @varied(tier=tier, without=MORE_FLOATS)
    @cases(size=[(120,), (5, 4, 3, 2), (2, 1, 3, 2, 2, 5)])
    @cases(shape=[(1, 1)], size=[()])
    @cases(shape=[()], size=[(1, 1)])
    def family(shape: Shape = IMAGE, size: tuple[int, ...] = (-1, 3, 20)) -> Case:
        return Case(lambda x: op(x, size), [tensor(shape)])

    return family


reshape = reshaping(torch.reshape, Tier.CORE)
# A view of a strided input is an error in PyTorch.
view = reshaping(lambda x, size: x.contiguous().view(size), Tier.SMOKE)


@cases(tier=Tier.CORE)
@cases(shape=DYNAMIC_IMAGE)
@cases(layout=["channels_last"])
def flatten(shape: Shape = IMAGE) -> Case:
    return Case(lambda x: x.flatten(1), [tensor(shape)])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(dim=[None, 1, 2, (1, -1)])
@cases(shape=[(), (1,)], dim=[0])
def squeeze(shape: Shape = (2, 1, 4, 1), dim: Ints | None = -1) -> Case:
    return Case(lambda x: x.squeeze() if dim is None else x.squeeze(dim), [tensor(shape)])


@varied(tier=Tier.CORE, without=MORE_FLOATS)
@cases(shape=[(), (2, 3, 5)], dim=[0, -1])
def unsqueeze(shape: Shape = IMAGE, dim: int = 1) -> Case:
    return Case(lambda x: x.unsqueeze(dim), [tensor(shape)])


FORMATS = {"contiguous": torch.contiguous_format, "channels_last": torch.channels_last}


@cases(tier=Tier.CORE)
@cases(to=FORMATS)
@cases(to=FORMATS, layout=["channels_last"])
def clone(to: torch.memory_format = torch.preserve_format) -> Case:
    return Case(lambda x: x.clone(memory_format=to), [tensor(IMAGE)])


@cases()
def alias() -> Case:
    return Case(lambda x: torch.ops.aten.alias(x), [tensor(IMAGE)])


@cases(strides=[(5, 1), (1, 2), (0, 3)], offset=[2])
def as_strided(strides: tuple[int, int], offset: int) -> Case:
    # Of a vector, so that the input's own strides play no part.
    return Case(lambda x: x.as_strided((3, 4), strides, offset), [tensor((20,))])


@cases(offset=[0, 1, -2], dims=[(-1, 1)])
def diagonal(offset: int, dims: tuple[int, int]) -> Case:
    return Case(lambda x: x.diagonal(offset, *dims), [tensor(IMAGE)])


@cases(dims=[(-1,), (0, 2)])
@cases(dims=[(1,)], layout=["channels_last"])
def flip(dims: tuple[int, ...]) -> Case:
    return Case(lambda x: x.flip(dims), [tensor(IMAGE)])


@cases(shift=[2, -7])
def roll(shift: int) -> Case:
    return Case(lambda x: x.roll(shift, -1), [tensor(IMAGE)])


@cases(times=[(2, 3), (2, 1, 2), (0, 1)])
def repeat(times: tuple[int, ...]) -> Case:
    return Case(lambda x: x.repeat(times), [tensor((3, 5))])


@cases(dim=[0, -1])
def repeat_interleave(dim: int) -> Case:
    return Case(lambda x: x.repeat_interleave(2, dim), [tensor((3, 5))])


@cases()
def resize() -> Case:
    # Growing would expose uninitialized memory.
    return Case(lambda x: x.clone().resize_(3, 4), [tensor((12,))])
