"""Comparisons, logical and bitwise operators, and selection by a mask."""

import torch

from etconform.harness.authoring.families import Family, cases, varied
from etconform.harness.authoring.tensors import Shape, between, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import Operator

OPERANDS = [(3, 1, 7), (4, 7)]


def comparison(op: Operator) -> Family:
    @cases()
    @cases(dtype=[torch.int64])
    @cases(scalar=[0.5], dtype=[torch.float32, torch.int32])
    def family(scalar: float | None = None) -> Case:
        if scalar is None:
            return Case(op, tensors(OPERANDS))
        return Case(lambda x: op(x, scalar), [tensor(IMAGE)])

    return family


eq = cases(dtype=[torch.bool, torch.float16])(comparison(torch.eq))
ne = comparison(torch.ne)
ge = comparison(torch.ge)
gt = cases(layout=["channels_last"], scalar=[0])(comparison(torch.gt))
le = comparison(torch.le)
lt = cases(dtype=[torch.uint8], scalar=[5])(comparison(torch.lt))


def logical(op: Operator) -> Family:
    @cases(dtype=[torch.bool, torch.float32])
    def family() -> Case:
        return Case(op, tensors(OPERANDS))

    return family


logical_and = logical(torch.logical_and)
logical_or = logical(torch.logical_or)
logical_xor = logical(torch.logical_xor)


def bitwise(op: Operator) -> Family:
    @cases(dtype=[torch.bool, torch.int64])
    @cases(dtype=[torch.int32], scalar=[-86])
    def family(scalar: int | None = None) -> Case:
        if scalar is None:
            return Case(op, tensors(OPERANDS))
        return Case(lambda x: op(x, scalar), [tensor(IMAGE)])

    return family


bitwise_and = bitwise(torch.bitwise_and)
bitwise_or = bitwise(torch.bitwise_or)
bitwise_xor = bitwise(torch.bitwise_xor)


@cases(direction=["left", "right"], dtype=[torch.uint8, torch.int32])
def bitwise_shift(direction: str) -> Case:
    # Shifting by the width of the type, or a negative number to the left, is undefined.
    x = tensor((3, 7), values=between(0, 255, strict=True))
    places = tensor((7,), values=between(0, 7, strict=True))
    return Case(getattr(torch, f"bitwise_{direction}_shift"), [x, places])


@varied(tier=Tier.CORE)
@cases(shapes=[((5,), IMAGE, ()), ((3, 1), (), (1, 4))])
@cases(dtype=[torch.int64, torch.bool])
def where(shapes: tuple[Shape, ...] = (IMAGE, IMAGE, IMAGE)) -> Case:
    return Case(torch.where, [tensor(shapes[0], torch.bool), *tensors(shapes[1:])])


@varied(tier=Tier.CORE)
@cases(mask=[(4, 5), (2, 1, 1, 5), ()])
@cases(value=[-torch.inf])
@cases(value=[2**24 + 1], dtype=[torch.int32])
def masked_fill(mask: Shape = IMAGE, value: float = 0.1) -> Case:
    return Case(lambda x, m: x.masked_fill(m, value), [tensor(IMAGE), tensor(mask, torch.bool)])


@cases(mask=[(3, 7), (7,)])
def masked_scatter(mask: Shape) -> Case:
    return Case(torch.masked_scatter, [tensor((3, 7)), tensor(mask, torch.bool), tensor((21,))])


@cases(mask=[(3, 7), (7,)])
def masked_select(mask: Shape) -> Case:
    return Case(torch.masked_select, [tensor((3, 7)), tensor(mask, torch.bool)])


@cases(dtype=[torch.bool, torch.float32])
def nonzero() -> Case:
    return Case(torch.nonzero, [tensor((3, 7))])


@cases(op=["tril", "triu"], diagonal=[-1])
def triangle(op: str, diagonal: int) -> Case:
    return Case(lambda x: getattr(x, op)(diagonal), [tensor((2, 4, 5))])
