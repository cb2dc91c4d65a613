"""Grouped-query attention, under the masks that language models build."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from etconform.harness.authoring.families import cases
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.transformers.common import (
    ANY_LENGTH,
    FEATURES,
    HEADS,
    ONE,
    SLOTS,
    Length,
    activations,
)


def _mask(kind: str, positions: Tensor) -> Tensor:
    slots = torch.arange(SLOTS)
    age = positions[:, None] - slots
    visible = age >= 0
    if kind == "window":
        return visible & (age < 3)
    if kind == "left_padded":
        # The first query sees nothing at all.
        return visible & (slots > positions[0])
    if kind == "causal":
        return visible
    hidden = {"infinite": -math.inf, "lowest": torch.finfo(torch.float32).min}[kind]
    return torch.where(visible, 0.0, hidden)


@cases(tier=Tier.SMOKE)
@cases(mask=["window", "infinite"], tier=Tier.CORE)
@cases(mask=["lowest", "left_padded"])
@cases(sharing=["expand"], tier=Tier.CORE)
@cases(sharing=["repeat_interleave"])
@cases(sharing=["enable_gqa"], key_heads=[1])
@cases(tokens={**ONE, **ANY_LENGTH})
@cases(dtype=[torch.float16])
def grouped_attention(
    mask: str = "causal", sharing: str = "enable_gqa", key_heads: int = 2, tokens: Length = 5
) -> Case:
    def shared(x: Tensor) -> Tensor:
        if sharing == "expand":
            return x[:, :, None].expand(-1, -1, HEADS // key_heads, -1, -1).flatten(1, 2)
        return x if sharing == "enable_gqa" else x.repeat_interleave(HEADS // key_heads, 1)

    def model(query: Tensor, keys: Tensor, values: Tensor, start: Tensor) -> Tensor:
        visible = _mask(mask, start + torch.arange(query.shape[2]))
        return F.scaled_dot_product_attention(
            query, shared(keys), shared(values), visible, enable_gqa=sharing == "enable_gqa"
        )

    keys = activations(1, key_heads, SLOTS, FEATURES)
    return Case(model, [activations(1, HEADS, tokens, FEATURES), keys, keys, torch.tensor([3])])


@cases(scores=["capped"], tier=Tier.CORE)
@cases(scores=["sinks"])
def folded_attention(scores: str) -> Case:
    """Spelled out, with the keys broadcast over each group of heads."""

    def model(query: Tensor, keys: Tensor, values: Tensor, sinks: Tensor) -> Tensor:
        logits = query @ keys.transpose(-1, -2) / math.sqrt(FEATURES)
        if scores == "capped":
            logits = 5 * torch.tanh(logits / 5)
        logits = logits + _mask("lowest", torch.arange(3, 8))
        if scores == "sinks":
            logits = torch.cat((logits, sinks.expand(-1, -1, -1, 5, -1)), -1)
        return logits.softmax(-1)[..., :SLOTS] @ values

    query, keys = activations(1, 2, 3, 5, FEATURES), activations(1, 2, 1, SLOTS, FEATURES)
    return Case(model, [query, keys, keys, activations(1, 2, 3, 1, 1)])
