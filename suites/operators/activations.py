"""Activations, clamps and softmaxes."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import Family, cases, varied
from etconform.harness.authoring.tensors import Shape, between, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE, RANKS, VECTOR_EDGES, WIDE_INTEGERS
from etconform.suites.operators.common import DYNAMIC_ROWS, LONG_ROWS, Operator, Source, supplied
from etconform.suites.operators.unary import rare_unary, unary

relu = unary(F.relu, tier=Tier.SMOKE, shapes=RANKS, dtypes=[torch.int8, torch.int32])
sigmoid = unary(torch.sigmoid, tier=Tier.SMOKE, shapes=VECTOR_EDGES)
tanh = unary(torch.tanh, tier=Tier.SMOKE)
silu = unary(F.silu)
logsigmoid = unary(F.logsigmoid, shapes=(), without=["empty"])
hardsigmoid = unary(F.hardsigmoid, shapes=(), without=["empty"])
hardswish = unary(F.hardswish, tier=Tier.SMOKE)

relu6 = rare_unary(F.relu6)
selu = rare_unary(F.selu)
mish = rare_unary(F.mish)
softplus = rare_unary(F.softplus)


@varied(tier=Tier.CORE)
@cases(slope=[0.2], tier=Tier.CORE)
@cases(slope=[0.0, -0.5, 3.0])
def leaky_relu(slope: float = 0.01) -> Case:
    return Case(lambda x: F.leaky_relu(x, slope), [tensor(IMAGE)])


@varied(tier=Tier.SMOKE)
@cases(slopes=[1], tier=Tier.CORE)
@cases(shape=[(4, 3), (2, 3, 5), (2, 3, 2, 4, 5)])
@cases(source=["input"])
def prelu(shape: Shape = IMAGE, slopes: int = 3, source: Source = "weight") -> Case:
    return Case(F.prelu, [tensor(shape), *supplied(tensor((slopes,)), source)])


@varied(tier=Tier.CORE)
@cases(alpha=[0.5], tier=Tier.CORE)
@cases(alpha=[0.0, -2.0])
def elu(alpha: float = 1.0) -> Case:
    return Case(lambda x: F.elu(x, alpha), [tensor(IMAGE)])


@cases(alpha=[2.5])
def celu(alpha: float) -> Case:
    return Case(lambda x: F.celu(x, alpha), [tensor(IMAGE)])


@varied(tier=Tier.SMOKE)
@cases(approximate=["tanh"], tier=Tier.CORE)
@cases(approximate=["tanh"], dtype=[torch.float16, torch.float64])
def gelu(approximate: str = "none") -> Case:
    return Case(lambda x: F.gelu(x, approximate=approximate), [tensor(IMAGE)])


@varied(tier=Tier.CORE)
@cases(dim=[0, 1])
def glu(dim: int = -1) -> Case:
    return Case(lambda x: F.glu(x, dim), [tensor((2, 4, 3, 6))])


@varied(tier=Tier.SMOKE)
@cases(bounds=[(0.0, 6.0)], tier=Tier.CORE)
@cases(bounds=[(-0.3, 0.1), (0.5, 0.5), (0.25, 2.0)])
def hardtanh(bounds: tuple[float, float] = (-1.0, 1.0)) -> Case:
    return Case(lambda x: F.hardtanh(x, *bounds), [tensor(IMAGE)])


@varied(tier=Tier.CORE)
@cases(at=[0.0, -1.0], value=[20.0])
def threshold(at: float = 0.5, value: float = -2.0) -> Case:
    return Case(lambda x: F.threshold(x, at, value), [tensor(IMAGE)])


@varied(tier=Tier.SMOKE)
@cases(bounds=[(None, 0.5), (0.1, None)], tier=Tier.CORE)
@cases(bounds=[(1.0, -1.0), (0, 0), (-torch.inf, 1.0)])
@cases(bounds=[(-3, 5), (-2.5, 4.5), (None, 2**24 + 1)], dtype=WIDE_INTEGERS)
def clamp(bounds: tuple[float | None, float | None] = (-0.7, 0.9)) -> Case:
    return Case(lambda x: x.clamp(*bounds), [tensor(IMAGE)])


@cases()
@cases(bounds=[((), ()), ((3, 1, 1), (5,))])
@cases(dtype=[torch.float16, torch.int32])
def clamp_tensor(bounds: tuple[Shape, Shape] = (IMAGE, IMAGE)) -> Case:
    return Case(torch.clamp, [tensor(IMAGE), *tensors(bounds, values=between(-2, 2))])


def normalized_exponential(op: Operator, tier: Tier) -> Family:
    @varied(tier=tier)
    @cases(dim=[1], tier=Tier.CORE)
    @cases(dim=[0, -2])
    @cases(dim=[1], layout=["channels_last"])
    @cases(shape=[(), (65,), (3, 1), *LONG_ROWS])
    @cases(shape=DYNAMIC_ROWS)
    def family(shape: Shape = IMAGE, dim: int = -1) -> Case:
        return Case(lambda x: op(x, dim), [tensor(shape)])

    return family


softmax = normalized_exponential(torch.softmax, Tier.SMOKE)
log_softmax = normalized_exponential(torch.log_softmax, Tier.CORE)
