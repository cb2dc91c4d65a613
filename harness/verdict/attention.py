"""Works out a long attention in blocks. Its scores, with their samples, would take gigabytes."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from etconform.harness.verdict.shadow import Shadows

_ATTENTION = (
    F.scaled_dot_product_attention,
    torch.ops.aten.scaled_dot_product_attention,
    torch.ops.aten.scaled_dot_product_attention.default,
)
_MOST_SCORES = 2**19
_HEADS, _ROWS = -3, -2


class InBlocks(TorchFunctionMode):
    """Each query attends by itself, so a block gets the operators that the whole would."""

    def __init__(self, shadows: Shadows) -> None:
        super().__init__()
        self._shadows = shadows

    def __torch_function__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_attention = any(op is one for one in _ATTENTION)
        return (self._attend if is_attention else op)(*args, **(kwargs or {}))

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        **options: Any,
    ) -> Tensor:
        if _is_short(query, key) or dropout_p or (is_causal and attn_mask is not None):
            given = query, key, value, attn_mask, dropout_p, is_causal
            return F.scaled_dot_product_attention(*given, **options)
        if is_causal:
            attn_mask = torch.ones(query.shape[_ROWS], key.shape[_ROWS], dtype=torch.bool).tril()
        if options.pop("enable_gqa", False):
            key, value = (
                t.repeat_interleave(query.shape[_HEADS] // t.shape[_HEADS], _HEADS)
                for t in (key, value)
            )
        layers = self._shadows.layers
        attended = _by_halves(query, key, value, attn_mask, options)
        self._shadows.layers = layers + 2
        return attended


def _is_short(query: Tensor, key: Tensor) -> bool:
    if min(query.dim(), key.dim()) < 2:
        return True
    queries = math.prod(query.shape[:-1])
    return queries < 2 or queries * key.shape[_ROWS] <= _MOST_SCORES


def _by_halves(query: Tensor, key: Tensor, value: Tensor, mask: Any, options: Any) -> Tensor:
    """Batches and heads are split before rows, whose blocks each go through all the keys."""
    if _is_short(query, key):
        return F.scaled_dot_product_attention(query, key, value, mask, **options)
    dim = next(dim for dim in range(-query.dim(), -1) if query.shape[dim] > 1)

    def halves(tensor: Any, splits: bool = True) -> Any:
        splits = splits and tensor is not None and tensor.dim() >= -dim and tensor.shape[dim] > 1
        return tensor.tensor_split(2, dim) if splits else (tensor, tensor)

    parts = halves(query), halves(key, dim != _ROWS), halves(value, dim != _ROWS), halves(mask)
    return torch.cat([_by_halves(*half, options) for half in zip(*parts, strict=True)], dim)
