"""Batch norm after a layer, which backends fold into the layer's weights."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import tensors
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import (
    PICTURE,
    SIGNAL,
    VOLUME,
    Dims,
    Step,
    Wired,
    batch_norm,
    in_sequence,
    layers,
    pick,
)
from etconform.suites.patterns.tables import CONSUMERS


@dataclass(frozen=True)
class _Layer:
    shape: Dims
    make: Callable[..., nn.Module]

    def step(self, bias: bool = True) -> Step:
        return lambda shape: self.make(bias=bias)


def _layer(shape: Dims, kind: Callable[..., nn.Module], *args: Any, **kwargs: Any) -> _Layer:
    return _Layer(shape, functools.partial(kind, *args, **kwargs))


_LAYERS = {
    "conv1d": _layer(SIGNAL, nn.Conv1d, 3, 4, 3),
    "conv2d": _layer(PICTURE, nn.Conv2d, 3, 4, (2, 3)),
    "conv3d": _layer(VOLUME, nn.Conv3d, 3, 4, 2),
    "depthwise": _layer(PICTURE, nn.Conv2d, 3, 6, 3, groups=3),
    "transposed": _layer(PICTURE, nn.ConvTranspose2d, 3, 4, 2),
    # Output channels are the weight's second axis here, and only a part of them.
    "transposed_grouped": _layer((2, 4, 3, 5), nn.ConvTranspose2d, 4, 6, 2, groups=2),
    "linear": _layer((3, 8), nn.Linear, 8, 5),
    # The norm runs over the tokens, not the features, so folding it would be wrong.
    "linear_rank3": _layer((2, 5, 8), nn.Linear, 8, 5),
}
_MAIN = pick(_LAYERS, "conv2d linear")


@cases(layer=_MAIN, tier=Tier.SMOKE)
@cases(layer=pick(_LAYERS, "conv1d conv3d depthwise transposed"), tier=Tier.CORE)
@cases(layer=_MAIN, bias=[False], tier=Tier.CORE)
@cases(layer=_LAYERS)
@cases(layer=_LAYERS, bias=[False])
@cases(layer=pick(_LAYERS, "conv1d conv2d transposed linear"), affine=[False])
@cases(layer=pick(_LAYERS, "conv1d conv2d transposed linear"), eps=[0.5])
@cases(layer=_MAIN, bias=[False], affine=[False])
@cases(layer=_MAIN, dtype=[torch.float16])
@cases(layer=pick(_LAYERS, "conv2d"), track_running_stats=[False])
@cases(layer=pick(_LAYERS, "conv2d"), layout=["channels_last"])
def norm_folding(
    layer: _Layer,
    bias: bool = True,
    affine: bool = True,
    eps: float = 1e-5,
    track_running_stats: bool = True,
) -> Case:
    norm = functools.partial(
        batch_norm, affine=affine, eps=eps, track_running_stats=track_running_stats
    )
    return in_sequence(layer.shape, layer.step(bias), norm)


@cases(layer=pick(_LAYERS, "conv2d"), then=pick(CONSUMERS, "relu"), tier=Tier.SMOKE)
@cases(layer=_MAIN, then=pick(CONSUMERS, "relu hardtanh batch_norm"))
def after_folded_norm(layer: _Layer, then: Step) -> Case:
    return in_sequence(layer.shape, layer.step(), batch_norm, then)


# Each has another user of the unfolded value, weight or statistics.
_SHARINGS: dict[str, Callable[..., Any]] = {
    "value_returned": lambda f, g, norm, other, x: (norm(y := f(x)), y),
    "value_added": lambda f, g, norm, other, x: norm(y := f(x)) + y,
    "two_norms": lambda f, g, norm, other, x: (norm(y := f(x)), other(y)),
    "layer_also_bare": lambda f, g, norm, other, x: (norm(f(x)), f(x * 2)),
    "layer_with_two_norms": lambda f, g, norm, other, x: (norm(f(x)), other(f(x * 2))),
    "norm_with_two_layers": lambda f, g, norm, other, x: (norm(f(x)), norm(g(x))),
}


@cases(
    layer=pick(_LAYERS, "conv2d"),
    sharing=pick(_SHARINGS, "value_added layer_with_two_norms"),
    tier=Tier.CORE,
)
@cases(layer=_MAIN, sharing=_SHARINGS)
def shared_around_norm(layer: _Layer, sharing: Callable[..., Any]) -> Case:
    first, norm, other = layers(layer.shape, layer.step(), batch_norm, batch_norm)
    return Case(Wired(sharing, first, layer.make(), norm, other), tensors([layer.shape]))
