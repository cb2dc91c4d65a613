"""Elementwise functions of one tensor."""

from collections.abc import Sequence

import torch

from etconform.harness.authoring.families import Family, cases, varied
from etconform.harness.authoring.tensors import (
    ANY,
    NONZERO,
    POSITIVE,
    Shape,
    Values,
    between,
    tensor,
)
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE, INTEGERS, RANKS, VECTOR_EDGES, WIDE_INTEGERS
from etconform.suites.operators.common import Operator

# A function that backends leave to the portable kernels shares its loop with all the others.
SELDOM_DELEGATED = ["layout", "batch"]


def unary(
    op: Operator,
    values: Values = ANY,
    *,
    tier: Tier = Tier.CORE,
    shapes: Sequence[Shape] = ((),),
    without: Sequence[str] = (),
    dtypes: Sequence[torch.dtype] = (),
) -> Family:
    """A common function, in the general variations."""

    @varied(tier=tier, without=without)
    @cases(shape=shapes)
    @cases(dtype=dtypes)
    def family(shape: Shape = IMAGE) -> Case:
        return Case(op, [tensor(shape, values=values)])

    return family


def rare_unary(op: Operator, values: Values = ANY, *, dtype: torch.dtype = torch.float16) -> Family:
    """A function that is tried in float32 and in one other dtype."""

    @cases()
    @cases(dtype=[dtype])
    def family() -> Case:
        return Case(op, [tensor((3, 23), values=values)])

    return family


abs_ = unary(torch.abs, tier=Tier.SMOKE, shapes=RANKS, dtypes=INTEGERS)
neg = unary(torch.neg, dtypes=[torch.int8, torch.int64])
square = unary(torch.square, dtypes=[torch.int16])
sqrt = unary(torch.sqrt, POSITIVE, tier=Tier.SMOKE, dtypes=[torch.int32])
rsqrt = unary(torch.rsqrt, POSITIVE, shapes=VECTOR_EDGES)
exp = unary(torch.exp, tier=Tier.SMOKE, shapes=VECTOR_EDGES, dtypes=[torch.bool])
log = unary(torch.log, POSITIVE, dtypes=[torch.int64])
log2 = unary(torch.log2, POSITIVE, shapes=(), without=SELDOM_DELEGATED)
log10 = unary(torch.log10, POSITIVE, shapes=(), without=SELDOM_DELEGATED)
log1p = unary(torch.log1p, POSITIVE, shapes=(), without=SELDOM_DELEGATED)
sin = unary(torch.sin)
cos = unary(torch.cos)

ceil = unary(torch.ceil, dtypes=WIDE_INTEGERS)
floor = unary(torch.floor, tier=Tier.SMOKE, dtypes=WIDE_INTEGERS)
round_ = unary(torch.round, shapes=(), dtypes=WIDE_INTEGERS, without=SELDOM_DELEGATED)
trunc = unary(torch.trunc, shapes=(), dtypes=WIDE_INTEGERS, without=SELDOM_DELEGATED)

acos = rare_unary(torch.acos, between(-1, 1))
acosh = rare_unary(torch.acosh, between(1, 20))
asin = rare_unary(torch.asin, between(-1, 1), dtype=torch.float64)
asinh = rare_unary(torch.asinh)
atan = rare_unary(torch.atan, dtype=torch.int32)
atanh = rare_unary(torch.atanh, between(-0.99, 0.99))
cosh = rare_unary(torch.cosh, dtype=torch.bfloat16)
sinh = rare_unary(torch.sinh)
tan = rare_unary(torch.tan, dtype=torch.float64)
erf = rare_unary(torch.erf)
expm1 = rare_unary(torch.expm1, dtype=torch.float64)
reciprocal = rare_unary(torch.reciprocal, NONZERO)
sign = rare_unary(torch.sign, dtype=torch.int64)
isinf = rare_unary(torch.isinf)
isnan = rare_unary(torch.isnan, dtype=torch.bfloat16)
logical_not = rare_unary(torch.logical_not, dtype=torch.bool)


@cases(dtype=[torch.bool, torch.uint8, torch.int64])
def bitwise_not() -> Case:
    return Case(torch.bitwise_not, [tensor((3, 23))])


@cases(decimals=[1, -1])
def round_decimals(decimals: int) -> Case:
    return Case(lambda x: x.round(decimals=decimals), [tensor((3, 7), values=between(-90, 90))])


@cases(to=[torch.float16], tier=Tier.CORE)
@cases(to=[torch.bfloat16, torch.float64, torch.bool, torch.uint8, torch.int32, torch.int64])
@cases(dtype=[torch.float16, torch.bfloat16, torch.float64, torch.bool, torch.int8, torch.int64])
@cases(dtype=[torch.int64], to=[torch.int32, torch.float64, torch.bool])
@cases(layout=["channels_last"], to=[torch.float16])
def cast(dtype: torch.dtype = torch.float32, to: torch.dtype = torch.float32) -> Case:
    # A float that the integer type cannot hold converts to an undefined value.
    truncates = dtype.is_floating_point and not to.is_floating_point and to != torch.bool
    values = between(-100 if to.is_signed else 0, 100, strict=True) if truncates else ANY
    return Case(lambda x: x.to(to), [tensor(IMAGE, dtype, values)])
