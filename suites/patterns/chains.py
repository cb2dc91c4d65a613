"""One operator after another, where backends fuse, change layout or cut a partition."""

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import (
    PICTURE,
    TOKENS,
    Step,
    Wired,
    conv,
    in_sequence,
    layers,
    linear,
    op,
    pick,
)
from etconform.suites.patterns.tables import (
    ACTIVATIONS,
    ANY_RANK,
    CONSUMERS,
    PRODUCERS,
    SPATIAL,
    Producer,
    along,
)

_CONV2D = pick(PRODUCERS, "conv2d")
_LINEAR = pick(PRODUCERS, "linear")


@cases(producer=_CONV2D | _LINEAR, consumer=pick(CONSUMERS, "relu softmax_dim-1"), tier=Tier.SMOKE)
@cases(producer=_CONV2D, consumer=pick(CONSUMERS, "max_pool flatten mean_spatial"), tier=Tier.SMOKE)
@cases(
    producer=_CONV2D,
    consumer=pick(
        CONSUMERS,
        "hardtanh hardswish softmax_dim1 cat_dim1 slice_dim2 mean_dim3 mul_channel avg_pool "
        "global_pool bilinear pad_constant",
    ),
    tier=Tier.CORE,
)
@cases(producer=_LINEAR, consumer=pick(CONSUMERS, "gelu add_row layer_norm"), tier=Tier.CORE)
@cases(
    producer=pick(PRODUCERS, "conv1d depthwise transposed max_pool"),
    consumer=pick(CONSUMERS, "clamp_positive"),
    tier=Tier.CORE,
)
@cases(producer=_CONV2D, consumer=ACTIVATIONS | along((0, 1, 2, -1)) | ANY_RANK | SPATIAL)
@cases(producer=_LINEAR, consumer=ACTIVATIONS | along((1, -1)) | ANY_RANK)
@cases(producer=_CONV2D, consumer=pick(CONSUMERS, "softmax_dim3 mean_dim3_keepdim"))
@cases(
    producer=pick(PRODUCERS, "conv1d depthwise transposed max_pool"),
    consumer=pick(CONSUMERS, "relu softmax_dim-1 mean_dim1 cat_dim1 add_row flatten"),
)
@cases(
    producer=pick(PRODUCERS, "conv2d_cube"),
    consumer=pick(CONSUMERS, "softmax_dim1 softmax_dim-1 amax_dim-1 add_row prelu linear"),
)
@cases(
    producer=pick(PRODUCERS, "conv3d conv2d_to_one_channel conv2d_to_one_pixel"),
    consumer=pick(CONSUMERS, "relu softmax_dim0 flatten"),
)
@cases(
    producer=pick(PRODUCERS, "conv2d conv2d_from_one_channel"),
    consumer=pick(CONSUMERS, "relu cat_dim1 log_softmax_dim1"),
    layout=["channels_last"],
)
@cases(
    producer=_CONV2D | _LINEAR,
    consumer=pick(CONSUMERS, "hardtanh softmax_dim-1 layer_norm"),
    dtype=[torch.float16],
)
def chain(producer: Producer, consumer: Step) -> Case:
    return in_sequence(producer.shape, producer.step, consumer)


@cases(first=pick(CONSUMERS, "pad_zero"), tier=Tier.SMOKE)
@cases(first=pick(CONSUMERS, "pad_constant channels_from_end"), tier=Tier.CORE)
@cases(first=pick(CONSUMERS, "pad_channels pad_reflect pad_negative transpose view_rank4"))
@cases(first=pick(CONSUMERS, "slice_dim1 cat_dim1 softmax_dim-1 mul_channel nearest batch_norm"))
@cases(first=pick(CONSUMERS, "pad_zero batch_norm"), padding=[1])
@cases(first=pick(CONSUMERS, "slice_dim1 cat_dim1"), layout=["channels_last"])
def before_conv2d(first: Step, padding: int = 0) -> Case:
    return in_sequence(PICTURE, first, conv(nn.Conv2d, 4, 3, stride=(1, 2), padding=padding))


@cases(first=pick(CONSUMERS, "pad_zero"), layer=pick(CONSUMERS, "max_pool"), tier=Tier.CORE)
@cases(first=pick(CONSUMERS, "pad_zero"), layer=pick(CONSUMERS, "avg_pool"))
@cases(first=pick(CONSUMERS, "transpose channels_to_end"), layer=pick(CONSUMERS, "linear"))
@cases(first=pick(CONSUMERS, "channels_to_end"), layer=pick(CONSUMERS, "channels_from_end"))
@cases(first=pick(CONSUMERS, "pad_zero"), layer={"transposed": PRODUCERS["transposed"].step})
def before_layer(first: Step, layer: Step) -> Case:
    return in_sequence(PICTURE, first, layer)


# Their ranges nest, overlap and lie apart: merging two is not always an intersection.
_CLAMPS = pick(ACTIVATIONS, "relu hardtanh clamp_positive clamp_negative")


@cases(first=pick(_CLAMPS, "relu"), second=pick(_CLAMPS, "hardtanh"), tier=Tier.SMOKE)
@cases(first=_CLAMPS, second=_CLAMPS)
@cases(first=pick(ACTIVATIONS, "sigmoid leaky_relu"), second=pick(ACTIVATIONS, "relu6 tanh"))
def activations(first: Step, second: Step) -> Case:
    return in_sequence(TOKENS, first, second)


@cases(
    producer=_CONV2D | _LINEAR,
    first=pick(_CLAMPS, "relu"),
    second=pick(_CLAMPS, "hardtanh"),
    tier=Tier.CORE,
)
@cases(
    producer=_CONV2D | _LINEAR,
    first=pick(_CLAMPS, "relu hardtanh"),
    second=pick(_CLAMPS, "relu clamp_negative"),
)
def fused_activations(producer: Producer, first: Step, second: Step) -> Case:
    return in_sequence(producer.shape, producer.step, first, second)


@cases(operator=["add"], activation=pick(_CLAMPS, "relu"), tier=Tier.SMOKE)
@cases(operator=["add", "sub", "mul"], activation=pick(_CLAMPS, "relu hardtanh"))
def arithmetic_activation(operator: str, activation: Step) -> Case:
    model = Wired(lambda f, a, b: f(getattr(torch, operator)(a, b)), *layers(TOKENS, activation))
    return Case(model, tensors([TOKENS, TOKENS[1:]]))


# Operators that few delegates take, so that the graph is cut in two around them.
_RARE: dict[str, Step] = {
    "cumsum": op(torch.cumsum, 1),
    "flip": op(torch.flip, (1, -1)),
    "atan": op(torch.atan),
    "roll": op(torch.roll, 1, -1),
    "where": op(lambda x: torch.where(x > 0.25, x, 0.5 - x)),
    "via_float64": op(lambda x: (x.double() * 3).to(x.dtype)),
}


@cases(middle=pick(_RARE, "cumsum"), around=["conv2d", "linear"], tier=Tier.SMOKE)
@cases(middle=pick(_RARE, "flip atan"), around=["conv2d"], tier=Tier.CORE)
@cases(middle=pick(_RARE, "atan"), around=["conv2d", "linear"], bypass=[True], tier=Tier.CORE)
@cases(middle=_RARE, around=["conv2d", "linear"])
@cases(middle=pick(_RARE, "flip"), around=["conv1d", "conv2d"], bypass=[True])
@cases(middle=pick(_RARE, "atan"), around=["conv2d"], layout=["channels_last"])
@cases(middle=pick(_RARE, "flip"), around=["linear"], dtype=[torch.float16])
def undelegated_between(middle: Step, around: str, bypass: bool = False) -> Case:
    shape, step = PRODUCERS[around]
    if not bypass:
        return in_sequence(shape, step, middle, step)

    # Both ends touch, so joining them in one partition would make a cycle.
    def model(first: nn.Module, rare: nn.Module, last: nn.Module, x: torch.Tensor) -> torch.Tensor:
        y = first(x)
        return last(rare(y) + y)

    return Case(Wired(model, *layers(shape, step, middle, step)), tensors([shape]))


@cases(partitions=[4], tier=Tier.CORE)
@cases(partitions=[12])
def many_partitions(partitions: int) -> Case:
    steps = [linear(8), _RARE["atan"], op(F.leaky_relu, 0.5)]
    return in_sequence(TOKENS, *steps * partitions)
