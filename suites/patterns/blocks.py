"""The building blocks of common networks."""

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import Size, tensor, tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import (
    PICTURE,
    TOKENS,
    Wired,
    batch_norm,
    conv,
    depthwise,
    layers,
    trained,
)

_DYNAMIC_PICTURE = (2, 3, Size("height", 6, low=2, high=9), Size("width", 8, low=2, high=11))


@cases(tier=Tier.SMOKE)
@cases(stride=[2], tier=Tier.CORE)
@cases(dtype=[torch.float16])
@cases(layout=["channels_last"])
@cases(dynamic=[True])
def residual(stride: int = 1, dynamic: bool = False) -> Case:
    first = conv(nn.Conv2d, 4, 3, stride=stride, padding=1, bias=False)
    second = conv(nn.Conv2d, 3, 3, padding=1, bias=False)
    body = layers(PICTURE, first, batch_norm, lambda _: nn.ReLU(), second, batch_norm)
    shortcut = nn.Identity() if stride == 1 else nn.Conv2d(3, 3, 1, stride)
    model = Wired(lambda f, g, x: F.relu(f(x) + g(x)), nn.Sequential(*body), shortcut)
    return Case(model, [tensor(_DYNAMIC_PICTURE if dynamic else PICTURE)])


@cases(gate=["conv"], tier=Tier.SMOKE)
@cases(gate=["linear"])
@cases(gate=["conv"], layout=["channels_last"])
@cases(gate=["conv"], dynamic=[True])
def squeeze_excite(gate: str, dynamic: bool = False) -> Case:
    if gate == "conv":
        squeeze = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(5, 2, 1)]
        excite = [nn.Conv2d(2, 5, 1), nn.Hardsigmoid()]
    else:
        squeeze = [Wired(lambda y: y.mean((2, 3))), nn.Linear(5, 2)]
        excite = [nn.Linear(2, 5), nn.Sigmoid(), nn.Unflatten(1, (5, 1, 1))]
    weigh = nn.Sequential(*squeeze, nn.ReLU(), *excite)
    model = Wired(lambda f, g, x: (y := f(x)) * g(y), nn.Conv2d(3, 5, 1), weigh)
    return Case(model, [tensor(_DYNAMIC_PICTURE if dynamic else PICTURE)])


@cases(activation={"relu6": nn.ReLU6}, tier=Tier.SMOKE)
@cases(activation={"hardswish": nn.Hardswish})
@cases(activation={"relu6": nn.ReLU6}, dtype=[torch.float16])
def inverted_bottleneck(activation: type[nn.Module]) -> Case:
    body = layers(
        PICTURE,
        *(conv(nn.Conv2d, 9, 1, bias=False), batch_norm, lambda _: activation()),
        *(depthwise, batch_norm, lambda _: activation()),
        *(conv(nn.Conv2d, 3, 1, bias=False), batch_norm),
    )
    return Case(Wired(lambda f, x: f(x) + x, nn.Sequential(*body)), tensors([PICTURE]))


@cases(tier=Tier.CORE)
def convnext() -> Case:
    mlp = nn.Sequential(trained(nn.LayerNorm(3)), nn.Linear(3, 12), nn.GELU(), nn.Linear(12, 3))
    model = Wired(
        lambda f, g, x: x + g(f(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2), depthwise(PICTURE), mlp
    )
    return Case(model, tensors([PICTURE]))


@cases(tier=Tier.CORE)
@cases(layout=["channels_last"])
def skip_connection() -> Case:
    down_and_up = nn.Sequential(nn.MaxPool2d(2), nn.ConvTranspose2d(4, 5, 2, stride=2))
    model = Wired(
        lambda f, g, head, x: head(torch.cat((y := f(x).relu(), g(y)), 1)),
        nn.Conv2d(3, 4, 3, padding=1),
        down_and_up,
        nn.Conv2d(9, 3, 1),
    )
    return Case(model, tensors([PICTURE]))


@cases(tier=Tier.SMOKE)
@cases(dtype=[torch.float16])
def mlp() -> Case:
    return Case(nn.Sequential(nn.Linear(8, 17), nn.ReLU(), nn.Linear(17, 3)), tensors([TOKENS]))


@cases(tier=Tier.CORE)
def gated_mlp() -> Case:
    def model(norm: nn.Module, up: nn.Module, down: nn.Module, x: torch.Tensor) -> torch.Tensor:
        gate, value = up(norm(x)).chunk(2, -1)
        return x + down(F.silu(gate) * value)

    parts = trained(nn.RMSNorm(8, eps=1e-6)), nn.Linear(8, 24, False), nn.Linear(12, 8, False)
    return Case(Wired(model, *parts), tensors([TOKENS]))


@cases(norm_first=[True], tier=Tier.SMOKE)
@cases(norm_first=[False])
@cases(norm_first=[True], dtype=[torch.float16])
def transformer(norm_first: bool) -> Case:
    layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, norm_first=norm_first)
    return Case(trained(layer), tensors([TOKENS]))
