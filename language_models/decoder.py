"""A Hugging Face model as apps export it: its keys and values live in buffers.

The cache takes the place of the model's attention function, which every family calls alike.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from etconform.harness.errors import BadCase
from etconform.harness.patches.private import check
from etconform.language_models.convention import Convention, Logits
from etconform.language_models.recipe import CacheRounding, in_int8

_ATTENTION = "etconform"
# As a share of the logits' norm. Rounding stays far below it.
_MOST_DIFFERENCE = 1e-3


class Place:
    """Where one call's tokens go. The layers share it, since lowering takes long for each node.

    `bias` is added to the scores.
    """

    def __init__(self, positions: Tensor, slots: int, bias: Tensor | None = None) -> None:
        self.bias = bias
        self.positions, self.slots, self.zero = positions, torch.arange(slots), torch.zeros(())
        self.written = (self.slots <= positions[-1])[:, None]
        self.mask = functools.cache(self._mask)

    @functools.cached_property
    def start(self) -> int:
        start = self.positions[0].item()
        # It changes nothing. Without it, export takes every call for two tokens or more, and so
        # asserts that none starts at the last slot.
        start = torch.sym_min(start, self.slots.shape[0] - self.positions.shape[0])
        check(start >= 0)
        return start

    def _mask(self, window: int | None) -> Tensor:
        age = self.positions[:, None] - self.slots
        return self.zero.where((age >= 0) & (age < window) if window else age >= 0, -torch.inf)


class Cache(nn.Module):
    """Of one layer. Tensors are [1, heads, tokens, size], and the result [1, tokens, heads, size].

    `window` is how many tokens a query sees, and `softcap` bounds its scores.
    """

    keys: Tensor
    values: Tensor
    rounding = CacheRounding.NONE

    def __init__(self, slots: int, key: Tensor, value: Tensor, options: dict[str, Any]) -> None:
        super().__init__()
        self.slots, self.scale = slots, options.get("scaling") or key.shape[-1] ** -0.5
        self.window, self.softcap = options.get("sliding_window"), options.get("softcap")
        self.register_buffer("keys", self.empty(key), persistent=False)
        self.register_buffer("values", self.empty(value), persistent=False)

    def empty(self, like: Tensor) -> Tensor:
        return torch.zeros(1, like.shape[1], self.slots, like.shape[3])

    def write(self, key: Tensor, value: Tensor, positions: Tensor) -> None:
        self.keys.index_copy_(2, positions, key)
        self.values.index_copy_(2, positions, value)

    def forward(self, query: Tensor, key: Tensor, value: Tensor, place: Place) -> Tensor:
        if self.rounding == CacheRounding.ALL:
            query, key, value = map(in_int8, (query, key, value))
        mixed = self.attend(query, key, value, place)
        if self.rounding == CacheRounding.PAST:
            self.write(in_int8(key), in_int8(value), place.positions)
        return mixed

    def attend(self, query: Tensor, key: Tensor, value: Tensor, place: Place) -> Tensor:
        _, heads, length, size = query.shape
        shared = key.shape[1]
        self.write(key, value, place.positions)
        # A program's buffers start undefined, and no mask hides a NaN from a product.
        keys, values = (cache[0].where(place.written, place.zero) for cache in self.buffers())
        # The heads that share keys take one product, so the cache is not repeated.
        scores = query.reshape(shared, -1, size).bmm(keys.mT) * self.scale
        if self.softcap:
            scores = (scores / self.softcap).tanh() * self.softcap
        scores = scores.view(heads, length, self.slots) + place.mask(self.window)
        if place.bias is not None:
            scores = scores + place.bias
        mixed = scores.softmax(-1).view(shared, -1, self.slots).bmm(values)
        return mixed.view(1, heads, length, -1).transpose(1, 2).contiguous()


class CustomCache(Cache):
    """On ExecuTorch's own operators, which hold [1, slots, heads, size]."""

    def empty(self, like: Tensor) -> Tensor:
        if self.softcap or (self.window or self.slots) < self.slots:
            raise BadCase("--custom_ops has no soft cap, and no window shorter than the cache")
        return super().empty(like).transpose(1, 2).contiguous()

    def forward(self, query: Tensor, key: Tensor, value: Tensor, place: Place) -> Tensor:
        query, key, value = (t.transpose(1, 2).contiguous() for t in (query, key, value))
        torch.ops.llama.update_cache(key, self.keys, place.start)
        torch.ops.llama.update_cache(value, self.values, place.start)
        return torch.ops.llama.custom_sdpa(
            query, self.keys, self.values, place.start, None, 0.0, True, self.scale
        )


class Decoder(nn.Module):
    """It takes `model` over, and raises `BadCase` unless it computes what `model` did."""

    def __init__(
        self, model: Any, convention: Convention, sample: list[int], kind: type[Cache] = Cache
    ) -> None:
        from transformers import AttentionInterface

        super().__init__()
        self.model, self.convention, self.caches = model, convention, nn.ModuleList()
        tokens = torch.tensor([sample])
        wanted = model(input_ids=tokens, use_cache=False).logits
        AttentionInterface.register(_ATTENTION, _attend)
        model.set_attn_implementation(_ATTENTION)

        def add_cache(query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]) -> Tensor:
            self.caches.append(kind(convention.slots, key, value, options))
            return value.new_zeros(1, query.shape[2], query.shape[1], value.shape[3])

        model(input_ids=tokens[:, :1], use_cache=False, attend=add_cache)
        # In two calls, since a layer that mixes tokens in some other way has no cache here.
        parts = torch.arange(len(sample)).tensor_split(2)
        got = torch.cat([self._every_logit(tokens[:, part], part) for part in parts], 1)
        check_and_empty(self, got, wanted)

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        positions = positions[:1] + torch.arange(tokens.shape[1])
        if self.convention.logits == Logits.EVERY:
            return self._every_logit(tokens, positions)
        last = self._every_logit(tokens, positions, logits_to_keep=1)
        return last[:, -1] if self.convention.logits == Logits.LAST else last

    def _every_logit(self, tokens: Tensor, positions: Tensor, **more: int) -> Tensor:
        caches, place = iter(self.caches), Place(positions, self.convention.slots)

        def attend(query: Tensor, key: Tensor, value: Tensor, _: dict[str, Any]) -> Tensor:
            return next(caches)(query, key, value, place)

        return self.model(
            input_ids=tokens, position_ids=positions[None], use_cache=False, attend=attend, **more
        ).logits


def check_and_empty(cached: Any, got: Tensor, wanted: Tensor) -> None:
    """`got` are the logits that it has given, and `wanted` those of its model as published."""
    if not (got - wanted).norm() <= _MOST_DIFFERENCE * wanted.norm():
        raise BadCase(f"{type(cached.model).__name__} does not run on a plain static KV cache")
    for buffer in cached.caches.buffers():
        buffer.zero_()


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any
) -> tuple[Tensor, None]:
    if "attend" not in options:
        raise BadCase(f"{type(module).__name__} does not run on a plain static KV cache")
    return options["attend"](query, key, value, options), None
