"""Reductions, scans and orderings."""

from collections.abc import Sequence

import torch

from etconform.harness.authoring.families import Family, cases, pairs, varied
from etconform.harness.authoring.tensors import Shape, between, indices, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE, RANKS, WIDE_INTEGERS
from etconform.suites.operators.common import (
    DYNAMIC_IMAGE,
    LONG_ROWS,
    VANISHING_BATCH,
    Ints,
    Operator,
)

ONE_DIM = [0, None]
MANY_DIMS: list[Ints | None] = [1, (2, 3), (0, -2), None]


def reduction(
    op: Operator,
    dims: Sequence[Ints | None],
    *,
    dtypes: Sequence[torch.dtype] = (),
    tier: Tier = Tier.CORE,
) -> Family:
    @varied(tier=tier)
    @cases(dim=dims[:1], keepdim=[True], tier=Tier.CORE)
    @cases(dim=dims)
    @cases(shape=[()], dim=[0])
    @cases(shape=[(3, 1), *LONG_ROWS])
    @cases(shape=VANISHING_BATCH)
    @cases(dtype=dtypes)
    def family(shape: Shape = IMAGE, dim: Ints | None = -1, keepdim: bool = False) -> Case:
        return Case(lambda x: op(x, dim=dim, keepdim=keepdim), [tensor(shape)])

    return family


amax = reduction(torch.amax, MANY_DIMS, dtypes=[torch.int64, torch.bool], tier=Tier.SMOKE)
amin = reduction(torch.amin, MANY_DIMS, dtypes=[torch.int8])
argmax = reduction(torch.argmax, ONE_DIM, dtypes=[torch.int64], tier=Tier.SMOKE)
argmin = reduction(torch.argmin, ONE_DIM, dtypes=[torch.uint8])
mean = reduction(torch.mean, MANY_DIMS, tier=Tier.SMOKE)
# Large int64 terms would overflow.
sum_ = reduction(torch.sum, MANY_DIMS, dtypes=[torch.int32, torch.bool])


@varied(tier=Tier.CORE)
@cases(dim=[(2, 3)], tier=Tier.CORE)
@cases(dim=[(1, 2), (-1, -3)])
@cases(shape=DYNAMIC_IMAGE)
@cases(shape=[(1, 2, 61, 67), (3, 4, 5), RANKS[4]])
def spatial_mean(shape: Shape = IMAGE, dim: Ints = (-1, -2)) -> Case:
    """The form of mean that backends turn into a global average pool."""
    return Case(lambda x: x.mean(dim, keepdim=True), [tensor(shape)])


@cases(op=["sum", "mean", "max", "min", "median", "var"])
@cases(op=["sum", "mean"], shape=[(0, 3), *LONG_ROWS])
@cases(op=["sum", "mean"], shape=LONG_ROWS, dtype=[torch.float16, torch.bfloat16])
def reduce_all(op: str, shape: Shape = IMAGE) -> Case:
    return Case(getattr(torch, op), [tensor(shape)])


@cases(op=["sum", "mean", "cumsum"])
def reduce_widened(op: str) -> Case:
    return Case(lambda x: getattr(x, op)(1, dtype=torch.float32), [tensor((3, 65), torch.float16)])


@varied(tier=Tier.CORE)
@pairs(dim=[2], keepdim=[True])
def median(dim: int = -1, keepdim: bool = False) -> Case:
    # PyTorch leaves open which index a repeated median has.
    return Case(lambda x: x.median(dim, keepdim).values, [tensor(IMAGE)])


def extreme(op: Operator) -> Family:
    @cases(tier=Tier.CORE)
    @pairs(keepdim=[True], with_indices=[False])
    @cases(dim=[1])
    @cases(dtype=[torch.float16, torch.int32])
    @cases(layout=["channels_last"])
    def family(dim: int = -1, keepdim: bool = False, with_indices: bool = True) -> Case:
        outputs = 2 if with_indices else 1
        return Case(lambda x: tuple(op(x, dim, keepdim))[:outputs], [tensor(IMAGE)])

    return family


max_ = extreme(torch.max)
min_ = extreme(torch.min)


@cases(dim=[None, 0, -1])
@cases(dim=[1], dtype=[torch.float16, torch.int32])
def prod(dim: int | None) -> Case:
    # Bounded, because whether a partial product overflows depends on the order.
    x = tensor((3, 5), values=between(-3, 3))
    return Case(lambda x: x.prod() if dim is None else x.prod(dim), [x])


@cases(tier=Tier.CORE)
@pairs(dim=[(0, 2)], correction=[2], keepdim=[True])
@cases(dtype=[torch.float16])
def var(dim: Ints = -1, correction: int | None = None, keepdim: bool = False) -> Case:
    if correction is None:
        return Case(lambda x: x.var(dim, unbiased=True, keepdim=keepdim), [tensor(IMAGE)])
    return Case(lambda x: x.var(dim, correction=correction, keepdim=keepdim), [tensor(IMAGE)])


@cases(op=["std", "logsumexp"])
def composite_reduction(op: str) -> Case:
    return Case(lambda x: getattr(x, op)(dim=1), [tensor(IMAGE)])


@cases(order=[1, 2, torch.inf])
def vector_norm(order: float) -> Case:
    return Case(lambda x: torch.linalg.vector_norm(x, order, dim=-1), [tensor(IMAGE)])


def quantifier(op: Operator) -> Family:
    @cases(dim=[None, 0, (0, -1)])
    @cases(dim=[1], dtype=[torch.float32])
    def family(dim: Ints | None, dtype: torch.dtype = torch.bool) -> Case:
        # Few elements to a result, or every result would be the same.
        x = tensor((2,) if dim is None else (2, 9, 2), dtype)
        return Case(lambda x: op(x) if dim is None else op(x, dim), [x])

    return family


any_ = quantifier(torch.any)
all_ = quantifier(torch.all)


@varied(tier=Tier.CORE)
@cases(dim=[0], shape=[(), (3, 5), (4099,)])
@cases(dtype=[torch.int32, torch.bool])
def cumsum(shape: Shape = IMAGE, dim: int = -1) -> Case:
    return Case(lambda x: x.cumsum(dim), [tensor(shape)])


@cases(tier=Tier.CORE)
@pairs(dim=[0], descending=[True])
def sort(dim: int = -1, descending: bool = False) -> Case:
    return Case(lambda x: tuple(x.sort(dim, descending)), [tensor((4, 9))])


@cases(tier=Tier.CORE)
@pairs(k=[5], dim=[0], largest=[False])
@cases(dtype=[torch.float16, *WIDE_INTEGERS])
def topk(
    k: int = 3, dim: int = -1, largest: bool = True, dtype: torch.dtype = torch.float32
) -> Case:
    distinct = indices((5, 13), 1000, dtype=dtype, distinct=True)
    x = tensor((5, 13), dtype) if dtype.is_floating_point else distinct
    return Case(lambda x: tuple(x.topk(k, dim, largest)), [x])


@cases(largest=[True, False])
def topk_unsorted(largest: bool) -> Case:
    # Any order is right, so only the mean is compared.
    return Case(
        lambda x: x.topk(4, largest=largest, sorted=False).values.mean(-1), [tensor((5, 13))]
    )
