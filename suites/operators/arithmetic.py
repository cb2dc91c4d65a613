"""Elementwise arithmetic on two tensors, or on a tensor and a Python number."""

import operator
from typing import Any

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
    tensors,
)
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import BROADCASTS, IMAGE, RANKS, WIDE_INTEGERS
from etconform.suites.operators.common import Operator

Shapes = tuple[Shape, Shape]

# Products pass 2**24, where float32 starts to round, and stay clear of signed overflow.
FACTORS = between(-40_000, 40_000)

# Neither 0.1 nor 100000 survives a cast to float16, and 0.1 does not survive float32.
AWKWARD_SCALARS = [0.1, 100000.0]
PROMOTIONS = [
    (torch.int32, torch.float32),
    (torch.float32, torch.float16),
    (torch.uint8, torch.int8),
]


def binary(
    op: Operator, right: Values = ANY, *, integers: Values | None = None, tier: Tier = Tier.CORE
) -> Family:
    """`right` limits the second operand; `integers` limits both when they are not floats."""

    @varied(tier=tier)
    @cases(shapes=BROADCASTS[:1], tier=Tier.CORE)
    @cases(shapes=BROADCASTS)
    @cases(dtype=WIDE_INTEGERS)
    @cases(weight=["first"])
    def family(shapes: Shapes = (IMAGE, IMAGE), dtype: torch.dtype = torch.float32) -> Case:
        if integers and not dtype.is_floating_point:
            return Case(op, tensors(shapes, dtype, integers))
        return Case(op, [tensor(shapes[0], dtype), tensor(shapes[1], dtype, right)])

    return family


def every_shape_and_dtype(family: Family) -> Family:
    """For add and mul, where backends have the most special paths."""
    same_shapes = [(shape, shape) for shape in [*RANKS, (65,)]]
    per_channel = cases(shapes=[(IMAGE, (1, 3, 1, 1))], layout=["channels_last"])
    return per_channel(
        cases(dtype=[torch.bool, torch.uint8, torch.int16])(cases(shapes=same_shapes)(family))
    )


add = every_shape_and_dtype(binary(torch.add, tier=Tier.SMOKE))
sub = binary(torch.sub, tier=Tier.SMOKE)
mul = every_shape_and_dtype(binary(torch.mul, integers=FACTORS, tier=Tier.SMOKE))
div = binary(torch.div, NONZERO, tier=Tier.SMOKE)
floor_divide = binary(torch.floor_divide, NONZERO)
maximum = binary(torch.maximum)
minimum = binary(torch.minimum)


def with_scalar(op: Operator, integers: Values = ANY) -> Family:
    @cases(tier=Tier.CORE)
    @cases(scalar=AWKWARD_SCALARS, dtype=[torch.float16, torch.float64])
    @cases(scalar=[0.1], dtype=[torch.bfloat16, torch.int32])
    @cases(scalar=[-3], dtype=WIDE_INTEGERS)
    @cases(side=["left"])
    def family(
        scalar: float = 2.5,
        side: str = "right",
        dtype: torch.dtype = torch.float32,
        shape: Shape = (3, 23),
    ) -> Case:
        x = tensor(shape, dtype, NONZERO if dtype.is_floating_point else integers)
        return Case(lambda x: op(scalar, x) if side == "left" else op(x, scalar), [x])

    return family


add_scalar = with_scalar(operator.add)
sub_scalar = with_scalar(operator.sub)
mul_scalar = cases(shape=[RANKS[0], RANKS[-1]])(with_scalar(operator.mul, FACTORS))
div_scalar = with_scalar(operator.truediv)


@cases(op=["add", "sub", "mul", "div"])
@cases(op=["div"], rounding_mode=["floor"])
def scalar_overload(op: str, rounding_mode: str | None = None) -> Case:
    """Python's operators trace to the Tensor overloads, so these are called by name."""
    overloads = getattr(torch.ops.aten, op)
    if rounding_mode:
        return Case(
            lambda x: overloads.Scalar_mode(x, 0.75, rounding_mode=rounding_mode), [tensor((3, 7))]
        )
    return Case(lambda x: overloads.Scalar(x, 0.75), [tensor((3, 7))])


def scaled(op: Operator) -> Family:
    @cases(alpha=[2.5], tier=Tier.CORE)
    @cases(alpha=[-1])
    @cases(alpha=[2.5], weight=["last"])
    @cases(alpha=[2.5], shapes=BROADCASTS[1:2])
    def family(alpha: float, shapes: Shapes = (IMAGE, IMAGE)) -> Case:
        return Case(lambda a, b: op(a, b, alpha=alpha), tensors(shapes))

    return family


add_alpha = scaled(torch.add)
sub_alpha = scaled(torch.sub)


@cases(op=["add", "div"], dtypes=PROMOTIONS)
@cases(op=["mul"], dtypes=[(torch.float32, torch.bool), (torch.bfloat16, torch.float16)])
def promotion(op: str, dtypes: tuple[torch.dtype, torch.dtype]) -> Case:
    return Case(getattr(torch, op), [tensor((3, 7), dtype, NONZERO) for dtype in dtypes])


def division(op: Operator, **options: Any) -> Family:
    """A division that rounds, or its remainder. Signs differ, and integers may be large."""

    @cases(divisor=["tensor", -3], dtype=[torch.float32, *WIDE_INTEGERS])
    @cases(divisor=["tensor"], dtype=[torch.float16])
    def family(divisor: str | int) -> Case:
        if divisor == "tensor":
            operands = [tensor((3, 23)), tensor((23,), values=NONZERO)]
            return Case(lambda a, b: op(a, b, **options), operands)
        return Case(lambda a: op(a, divisor, **options), [tensor((3, 23))])

    return family


div_trunc = division(torch.div, rounding_mode="trunc")
div_floor = division(torch.div, rounding_mode="floor")
fmod = division(torch.fmod)
remainder = division(torch.remainder)


@varied(tier=Tier.CORE)
@cases(shapes=BROADCASTS[1:3])
@cases(dtype=WIDE_INTEGERS)
def pow_(shapes: Shapes = (IMAGE, IMAGE), dtype: torch.dtype = torch.float32) -> Case:
    if not dtype.is_floating_point:
        return Case(torch.pow, tensors(shapes, dtype, between(0, 9, strict=True)))
    base, exponent = tensor(shapes[0], dtype, POSITIVE), tensor(shapes[1], dtype, between(-3, 3))
    return Case(torch.pow, [base, exponent])


@cases(exponent=[2, 3], tier=Tier.CORE)
@cases(exponent=[0, 1, -1, -2, 0.5, -0.5, 2.5])
@cases(exponent=[0.1], dtype=[torch.float16, torch.float64])
@cases(exponent=[2], dtype=WIDE_INTEGERS)
def pow_scalar(exponent: float, dtype: torch.dtype = torch.float32) -> Case:
    floats = NONZERO if isinstance(exponent, int) else POSITIVE
    values = floats if dtype.is_floating_point else FACTORS
    return Case(lambda x: x**exponent, [tensor((3, 23), dtype, values)])


@cases(base=[2, 0.1])
def pow_scalar_base(base: float) -> Case:
    return Case(lambda x: torch.pow(base, x), [tensor((3, 23))])


@cases()
@cases(shapes=BROADCASTS[2:3])
@cases(dtype=[torch.float16])
def atan2(shapes: Shapes = (IMAGE, IMAGE)) -> Case:
    return Case(torch.atan2, tensors(shapes))
