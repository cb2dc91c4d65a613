"""Attention, fused and spelled out. Backends match the spelled-out form and fuse it back."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from etconform.harness.authoring.families import cases
from etconform.harness.authoring.tensors import (
    Size,
    TensorSpec,
    between,
    indices,
    tensor,
    tensors,
    weight,
)
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.patterns.steps import TOKENS, Wired, pick, trained

# Batch 2, 4 heads, 5 queries, 7 keys, 8 features.
_QUERY = (2, 4, 5, 8)
_KEY = (2, 4, 7, 8)
_BIASES = between(-3, 3, strict=True)
_MASKS = {
    "bool": tensor((5, 7), torch.bool),
    "padding": tensor((2, 1, 1, 7), torch.bool),
    "float": tensor((5, 7), values=_BIASES),
    "per_head": tensor((1, 4, 5, 7), values=_BIASES),
    "constant": weight(tensor((5, 7), values=_BIASES)),
}


@cases(tier=Tier.SMOKE)
@cases(causal=[True], tier=Tier.CORE)
@cases(mask=pick(_MASKS, "float"), tier=Tier.CORE)
@cases(mask=_MASKS)
@cases(scale=[0.7])
@cases(scale=[0.7], mask=pick(_MASKS, "float"))
@cases(key_heads=[1, 2])
@cases(key_heads=[2], causal=[True])
@cases(value_features=[3])
@cases(dtype=[torch.float16])
@cases(batch=["dynamic"])
def sdpa(
    mask: TensorSpec | None = None,
    causal: bool = False,
    scale: float | None = None,
    key_heads: int = 4,
    value_features: int = 8,
) -> Case:
    def model(*operands: torch.Tensor) -> torch.Tensor:
        query, key, value, *given = operands
        return F.scaled_dot_product_attention(
            query,
            key,
            value,
            given[0] if given else None,
            is_causal=causal,
            scale=scale,
            enable_gqa=key_heads != _QUERY[1],
        )

    inputs = tensors([_QUERY, (2, key_heads, 7, 8), (2, key_heads, 7, value_features)])
    return Case(model, inputs if mask is None else (*inputs, mask))


@cases(scores=["plain"], tier=Tier.SMOKE)
@cases(scores=["causal", "capped", "returned"])
@cases(scores=["plain"], dtype=[torch.float16])
def spelled_out_attention(scores: str) -> Case:
    def model(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])
        if scores == "causal":
            logits = logits.masked_fill(torch.arange(7) > torch.arange(5)[:, None], -math.inf)
        elif scores == "capped":
            logits = 2 * torch.tanh(logits / 2)
        shares = logits.softmax(-1)
        return (shares @ v, shares) if scores == "returned" else (shares @ v,)

    return Case(model, tensors([_QUERY, _KEY, _KEY]))


@cases(tier=Tier.CORE)
@cases(need_weights=[True])
@cases(cross=[True])
@cases(dynamic=[True])
def multihead_attention(
    cross: bool = False, need_weights: bool = False, dynamic: bool = False
) -> Case:
    def model(layer: nn.Module, x: torch.Tensor, *memory: torch.Tensor) -> object:
        source = memory[0] if memory else x
        output, shares = layer(x, source, source, need_weights=need_weights)
        return (output, shares) if need_weights else output

    width = 6 if cross else 8
    layer = trained(nn.MultiheadAttention(8, 2, kdim=width, vdim=width, batch_first=True))
    x = tensor((2, Size("tokens", 5, low=2, high=9), 8) if dynamic else TOKENS)
    return Case(Wired(model, layer), [x, tensor((2, 7, width))] if cross else [x])


@cases(pairing=["halves"], tier=Tier.CORE)
@cases(pairing=["interleaved"])
def rotary_embedding(pairing: str) -> Case:
    def model(angles: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        a, b = x.chunk(2, -1) if pairing == "halves" else (x[..., ::2], x[..., 1::2])
        turned = (a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos())
        return torch.cat(turned, -1) if pairing == "halves" else torch.stack(turned, -1).flatten(-2)

    return Case(model, [weight(tensor((5, 4))), tensor(_QUERY)])


@cases(write=["index_put"], tier=Tier.CORE)
@cases(write=["index_copy"])
def kv_cache(write: str) -> Case:
    """Decodes a token a call. The given calls fill the cache in order; drawn ones overwrite it."""
    length = 5

    def model(
        project: nn.Module,
        keys: torch.Tensor,
        values: torch.Tensor,
        x: torch.Tensor,
        position: torch.Tensor,
    ) -> torch.Tensor:
        query, key, value = project(x).view(2, 1, 3, 12).transpose(1, 2).chunk(3, -1)
        for cache, new in ((keys, key), (values, value)):
            if write == "index_copy":
                cache.index_copy_(2, position, new)
            else:
                cache[:, :, position] = new
        visible = torch.arange(length) <= position[:, None]
        return F.scaled_dot_product_attention(query, keys, values, visible)

    caches = [torch.zeros(2, 3, length, 4) for _ in range(2)]
    token = tensor((2, 1, 8))
    return Case(
        Wired(model, nn.Linear(8, 36), *caches),
        [token, indices((1,), length)],
        more_inputs=[(token, torch.tensor([position])) for position in range(length)],
    )
