"""Matrix products, recurrent layers, distances and Fourier transforms."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import cases, pairs, varied
from etconform.harness.authoring.tensors import Shape, Size, between, tensor, tensors, weight
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.operators.common import Source, supplied


@varied(tier=Tier.SMOKE)
@cases(bias=["absent"], tier=Tier.SMOKE)
@cases(rows=[(), (2, 3), (2, 3, 4)], tier=Tier.CORE)
@cases(features=[(65, 17), (1, 5), (7, 1)], tier=Tier.CORE)
@cases(rows=[(1,), (17,), (2, 1, 3, 2), (2, 1, 2, 1, 3)])
@cases(rows={"dynamic": (2, Size("length", 5, 1, 17))})
@cases(features=[(15, 63), (0, 5), (4099, 3)])
@cases(features=[(4099, 3)], dtype=[torch.float16, torch.bfloat16])
@pairs(matrix=["input"], bias=["input", "absent"])
@cases(bias_shape=[(), (1,), (1, 5), (3, 1), (3, 5)])
@cases(rows=[(2, 3, 4)], layout=["channels_last"])
def linear(
    rows: Shape = (3,),
    features: tuple[int, int] = (7, 5),
    matrix: Source = "weight",
    bias: Source = "weight",
    bias_shape: Shape | None = None,
) -> Case:
    ins, outs = features
    operands = [
        tensor((*rows, ins)),
        *supplied(tensor((outs, ins)), matrix),
        *supplied(tensor((outs,) if bias_shape is None else bias_shape), bias),
    ]
    return Case(F.linear, operands)


@varied(tier=Tier.CORE)
@cases(alpha=[2.5], beta=[0.25], tier=Tier.CORE)
@pairs(alpha=[2.5], beta=[0, 0.25], source=["input"])
@cases(bias_shape=[(), (1,), (3, 1), (3, 5)], source=["input", "weight"])
def addmm(
    alpha: float = 1, beta: float = 1, bias_shape: Shape = (5,), source: Source = "weight"
) -> Case:
    constants = [*supplied(tensor((7, 5)), source), *supplied(tensor(bias_shape), source)]
    return Case(
        lambda x, w, b: torch.addmm(b, x, w, alpha=alpha, beta=beta), [tensor((3, 7)), *constants]
    )


@varied(tier=Tier.SMOKE)
@cases(weight=["last"], tier=Tier.CORE)
@cases(weight=["first"])
@cases(sizes=[(1, 1, 1), (17, 15, 65), (3, 0, 5), (2, 4099, 3)])
def mm(sizes: tuple[int, int, int] = (3, 7, 5)) -> Case:
    return Case(torch.mm, tensors([sizes[:2], sizes[1:]]))


@cases(dtype=[torch.int32, torch.int64])
def mm_integers() -> Case:
    # Sums pass 2**24 and stay within int32.
    return Case(torch.mm, tensors([(3, 7), (7, 5)], values=between(-10_000, 10_000)))


@varied(tier=Tier.SMOKE)
@cases(weight=["first"])
@cases(sizes=[(1, 7, 1), (17, 15, 33), (2, 4099, 3)])
def bmm(sizes: tuple[int, int, int] = (3, 7, 5)) -> Case:
    return Case(torch.bmm, tensors([(2, *sizes[:2]), (2, *sizes[1:])]))


@cases(shapes=[((2, 3, 4, 7), (2, 3, 7, 5)), ((2, 4, 7), (7, 5))], tier=Tier.CORE)
@cases(shapes=[((4099,), (4099,)), ((7,), (7, 5)), ((4, 7), (7,)), ((4, 7), (2, 7, 5))])
@cases(shapes=[((2, 1, 4, 7), (3, 7, 5))])
@cases(shapes=[((2, 4, 7), (7, 5)), ((2, 4, 7), (1, 7, 5))], weight=["last"])
def matmul(shapes: tuple[Shape, Shape]) -> Case:
    return Case(torch.matmul, tensors(shapes))


@cases()
@cases(alpha=[2.5], beta=[0.25])
def baddbmm(alpha: float = 1, beta: float = 1) -> Case:
    operands = [weight(tensor((5,))), *tensors([(2, 3, 7), (2, 7, 5)])]
    return Case(lambda c, a, b: torch.baddbmm(c, a, b, alpha=alpha, beta=beta), operands)


# Export unrolls the steps, so sequences are short and their length is static.
@varied(tier=Tier.CORE, without=["batch", "bfloat16"])
@cases(batch_first=[True], bias=[False])
@cases(layers=[2])
@cases(bidirectional=[True])
@cases(projection=[3])
@cases(with_state=[True])
def lstm(
    layers: int = 1,
    bias: bool = True,
    batch_first: bool = False,
    bidirectional: bool = False,
    projection: int = 0,
    with_state: bool = False,
) -> Case:
    layer = torch.nn.LSTM(
        4, 5, layers, bias, batch_first, bidirectional=bidirectional, proj_size=projection
    )
    state = [tensors([(1, 2, 5), (1, 2, 5)])] if with_state else []
    return Case(layer, [tensor((3, 2, 4)), *state])


@cases()
def gru() -> Case:
    return Case(torch.nn.GRU(4, 5), [tensor((3, 2, 4))])


@cases(nonlinearity=["tanh", "relu"])
def rnn(nonlinearity: str) -> Case:
    return Case(torch.nn.RNN(4, 5, nonlinearity=nonlinearity), [tensor((3, 2, 4))])


@cases(p=[1.0, 2.0, torch.inf])
def cdist(p: float) -> Case:
    return Case(lambda a, b: torch.cdist(a, b, p), tensors([(2, 3, 7), (2, 5, 7)]))


@cases(p=[1.0, 2.0])
def pdist(p: float) -> Case:
    return Case(lambda x: F.pdist(x, p), [tensor((5, 7))])


# How NaN and infinity spread through a transform depends on its algorithm.
SIGNAL = between(-4, 4, strict=True)


@cases(length=[16, 15])
@cases(length=[16], norm=["ortho"])
def rfft(length: int, norm: str | None = None) -> Case:
    x = tensor((3, length), values=SIGNAL)
    return Case(lambda x: torch.view_as_real(torch.fft.rfft(x, norm=norm)), [x])


@cases(length=[16, 17])
def irfft(length: int) -> Case:
    x = tensor((3, 9, 2), values=SIGNAL)
    return Case(lambda x: torch.fft.irfft(torch.view_as_complex(x.contiguous()), length), [x])
