"""KV caches over several calls. Each starts at zero: a program does not store its first value."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import Wired, pick
from etconform.suites.transformers.common import (
    FEATURES,
    HEADS,
    SLOTS,
    STEPS,
    WIDTH,
    Steps,
    as_index,
    in_steps,
)
from etconform.suites.transformers.linears import uneven_linear

_KEY_HEADS = 2
# Twice around the ring, with calls that straddle its end.
_AROUND = [(start, 5) for start in range(0, 2 * SLOTS, 5)]


def _cache() -> Tensor:
    return torch.zeros(1, _KEY_HEADS, SLOTS, FEATURES)


def _write(how: str, cache: Tensor, new: Tensor, start: Tensor) -> None:
    length = new.shape[2]
    if how == "slice":
        cache.narrow(2, as_index(start), length).copy_(new)
    elif how == "index_copy":
        cache.index_copy_(2, start + torch.arange(length), new)
    else:
        cache[:, :, start + torch.arange(length)] = new


@cases(write=["index_put"], steps=pick(STEPS, "prefill"), tier=Tier.SMOKE)
@cases(write=["index_put", "index_copy", "slice"], steps=pick(STEPS, "last_slot"), tier=Tier.CORE)
@cases(write=["index_put", "index_copy", "slice"], steps=pick(STEPS, "prefill"))
def cache_update(write: str, steps: Steps) -> Case:
    """Shows the whole cache after each call."""

    def model(cache: Tensor, x: Tensor, start: Tensor) -> Tensor:
        _write(write, cache, x.transpose(1, 2), start)
        return cache * 2

    return in_steps(Wired(model, _cache()), steps, _KEY_HEADS, FEATURES)


@cases(kept=["ring"], tier=Tier.CORE)
@cases(kept=["shifted"])
def sliding_cache(kept: str) -> Case:
    def model(cache: Tensor, x: Tensor, start: Tensor) -> Tensor:
        new = x.transpose(1, 2)
        if kept == "ring":
            cache[:, :, (start + torch.arange(5)) % SLOTS] = new
        else:
            cache.copy_(torch.cat((cache[:, :, 5:], new), 2))
        return cache * 2

    return in_steps(Wired(model, _cache()), _AROUND, _KEY_HEADS, FEATURES)


@cases(steps=pick(STEPS, "decode"), tier=Tier.SMOKE)
@cases(steps=pick(STEPS, "second_prompt"), tier=Tier.CORE)
def cached_attention(steps: Steps) -> Case:
    def model(
        layers: nn.ModuleList, keys: Tensor, values: Tensor, x: Tensor, start: Tensor
    ) -> Tensor:
        query, key, value = (f(x).unflatten(-1, (-1, FEATURES)).transpose(1, 2) for f in layers)
        _write("index_put", keys, key, start)
        _write("index_put", values, value, start)
        visible = torch.arange(SLOTS) <= (start + torch.arange(x.shape[1]))[:, None]
        return F.scaled_dot_product_attention(query, keys, values, visible, enable_gqa=True)

    heads = (HEADS, _KEY_HEADS, _KEY_HEADS)
    layers = nn.ModuleList(uneven_linear(WIDTH, n * FEATURES) for n in heads)
    for layer in layers:
        layer.weight.data /= 2
    return in_steps(Wired(model, layers, _cache(), _cache()), steps, WIDTH)
