"""Convolutions and transposed convolutions, in one to three dimensions."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import Decorator, Family, cases, pairs, varied
from etconform.harness.authoring.tensors import Shape, Size, tensor
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.operators.common import DYNAMIC_IMAGE, Ints, Operator, Source, supplied


def convolution(
    op: Operator, extent: Shape, *sweeps: Decorator, transposed: bool = False
) -> Family:
    """`extent` is the size of the input without its batch and channels."""

    @cases(unbatched=[True])
    @cases(filters=["input"], bias=["input"])
    def family(
        channels: tuple[int, int] = (4, 6),
        size: Shape = extent,
        kernel: Ints = 3,
        groups: int = 1,
        filters: Source = "weight",
        bias: Source = "weight",
        unbatched: bool = False,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        output_padding: Ints = 0,
    ) -> Case:
        ins, outs = channels
        window = (kernel,) * len(size) if isinstance(kernel, int) else kernel
        options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        if transposed:
            options["output_padding"] = output_padding
        links = (ins, outs // groups) if transposed else (outs, ins // groups)
        operands = [
            tensor((ins, *size) if unbatched else (2, ins, *size)),
            *supplied(tensor((*links, *window)), filters),
            *supplied(tensor((outs,)), bias),
        ]
        return Case(lambda *operands: op(*operands, **options), operands)

    for sweep in sweeps:
        family = sweep(family)
    return family


DYNAMIC_EXTENT = {"dynamic": DYNAMIC_IMAGE["dynamic"][2:]}

conv1d = convolution(
    F.conv1d,
    (13,),
    varied(tier=Tier.SMOKE),
    cases(stride=[2], padding=[1], tier=Tier.CORE),
    cases(channels=[(4, 4)], groups=[4], tier=Tier.CORE),
    pairs(stride=[2], padding=[1], dilation=[2], groups=[2]),
    cases(bias=["absent"]),
    cases(kernel=[1, 13]),
    cases(kernel=[4], padding=["same"]),
    cases(size={"dynamic": (Size("length", 13, 4, 40),)}),
)

conv2d = convolution(
    F.conv2d,
    (8, 9),
    varied(tier=Tier.SMOKE),
    cases(channels=[(4, 4)], groups=[4], padding=[1], tier=Tier.SMOKE),
    cases(stride=[2], padding=[1], tier=Tier.CORE),
    cases(kernel=[1, (2, 3)], tier=Tier.CORE),
    cases(dilation=[(1, 2)], tier=Tier.CORE),
    cases(groups=[2], tier=Tier.CORE),
    cases(bias=["absent"], tier=Tier.CORE),
    pairs(
        kernel=[(2, 3)],
        stride=[(2, 1)],
        padding=[(1, 2)],
        dilation=[(1, 2)],
        groups=[2],
        bias=["absent"],
    ),
    cases(kernel=[3, (2, 4)], padding=["same"]),
    cases(kernel=[(8, 9)]),
    cases(kernel=[1], stride=[2]),
    cases(kernel=[1], padding=[1]),
    cases(stride=[4]),
    cases(padding=[4]),
    cases(bias=["input"]),
    cases(size=[(1, 1)], padding=[1]),
    cases(size=DYNAMIC_EXTENT, stride=[1, 2], padding=[1]),
    cases(channels=[(1, 5), (5, 1), (15, 17)]),
    cases(channels=[(1, 5), (5, 1)], layout=["channels_last"]),
    cases(channels=[(455, 2)], size=[(3, 4)]),
    cases(channels=[(17, 17), (17, 34)], groups=[17], kernel=[5], stride=[2]),
    cases(channels=[(4, 4)], groups=[4], dilation=[2]),
    cases(channels=[(4, 4)], groups=[4], layout=["channels_last"]),
    cases(channels=[(4, 4)], groups=[4], dtype=[torch.float16]),
)

conv3d = convolution(
    F.conv3d,
    (5, 6, 7),
    varied(tier=Tier.CORE),
    pairs(stride=[(1, 2, 3)], padding=[(1, 0, 2)], dilation=[(2, 1, 1)]),
    cases(groups=[2], bias=["absent"]),
)

conv_transpose1d = convolution(
    F.conv_transpose1d,
    (7,),
    varied(tier=Tier.CORE),
    cases(stride=[2], tier=Tier.CORE),
    pairs(stride=[2], padding=[1], groups=[2]),
    cases(stride=[1, 2], dilation=[2], output_padding=[1]),
    transposed=True,
)

conv_transpose2d = convolution(
    F.conv_transpose2d,
    (4, 5),
    varied(tier=Tier.SMOKE),
    cases(kernel=[2], stride=[2], tier=Tier.CORE),
    cases(stride=[2], padding=[1], output_padding=[1], tier=Tier.CORE),
    cases(groups=[2], tier=Tier.CORE),
    pairs(stride=[(2, 3)], padding=[(1, 2)], dilation=[(2, 1)], groups=[2], bias=["absent"]),
    # Output padding is valid below the stride or below the dilation.
    cases(stride=[3], output_padding=[(2, 1)]),
    cases(stride=[1, 2], dilation=[3], output_padding=[1, (0, 2)]),
    cases(kernel=[1, (2, 3)], stride=[3]),
    cases(channels=[(4, 4), (4, 8)], groups=[4]),
    cases(size=DYNAMIC_EXTENT, stride=[2]),
    transposed=True,
)

conv_transpose3d = convolution(
    F.conv_transpose3d,
    (3, 4, 5),
    varied(tier=Tier.CORE),
    pairs(stride=[(1, 2, 3)], padding=[(1, 0, 2)]),
    cases(groups=[2], bias=["absent"]),
    cases(dilation=[2], output_padding=[1]),
    transposed=True,
)


@cases(dims=[2], mode=["reflect", "replicate", "circular"])
@cases(dims=[1, 3], mode=["circular"])
def conv_padding_mode(dims: int, mode: str) -> Case:
    layer = getattr(torch.nn, f"Conv{dims}d")(3, 4, 3, padding=1, padding_mode=mode)
    return Case(layer, [tensor((2, 3, *(7, 5, 4)[:dims]))])


@cases(groups=[1, 4], layout=["channels_last"])
def conv_channels_last_filters(groups: int) -> Case:
    layer = torch.nn.Conv2d(4, 8, (3, 2), groups=groups)
    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return Case(layer, [tensor((2, 4, 5, 6))])


@cases()
@cases(stride=[2], padding=[1])
def unfold(stride: int = 1, padding: int = 0) -> Case:
    return Case(lambda x: F.unfold(x, (2, 3), 1, padding, stride), [tensor((2, 3, 5, 6))])


@cases()
@cases(stride=[2], padding=[1])
def fold(stride: int = 1, padding: int = 0) -> Case:
    blocks = ((3 + 2 * padding) // stride + 1) ** 2
    return Case(lambda x: F.fold(x, (5, 6), (2, 3), 1, padding, stride), [tensor((2, 12, blocks))])
