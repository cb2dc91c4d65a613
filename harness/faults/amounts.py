"""How wrong the causes that several backends share can make each element, for `OffBy(each=)`."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from etconform.harness.graph.op import Op

_FLOAT32 = torch.finfo(torch.float32)


def of_sum_in_float32(op: Op, operands: Sequence[Tensor], result: Tensor) -> Tensor | float:
    """Each term is rounded, and so is each partial sum."""
    terms = operands[0].numel() / result.numel()
    return _FLOAT32.eps * terms**2 * largest_in_float32(operands[0])


def largest_in_float32(values: Tensor) -> float:
    """The size of the largest finite one. Infinite if float32 cannot hold them."""
    largest = float(values.abs().nan_to_num(0.0, 0.0).max())
    return math.inf if largest > _FLOAT32.max else max(largest, _FLOAT32.tiny)


def of_variance_in_one_pass(op: Op, operands: Sequence[Tensor], result: Tensor) -> Sequence[Tensor]:
    """Of a group norm's result, mean and inverse deviation, if it sums the squares in float32."""
    data = operands[0]
    groups = data.reshape(len(data), op["num_groups"] or op["group"], -1)
    squares, lost = groups.square().mean(-1), _FLOAT32.eps * (groups.shape[-1] + 2)
    variance = groups.var(-1, correction=0) + op["eps"]
    share = (lost * squares + _FLOAT32.tiny) / variance
    # The variance may then be negative, or its sum may overflow.
    share = share.where((share < 0.5) & (squares * groups.shape[-1] < _FLOAT32.max), math.inf)
    of_mean, scale = lost * squares.sqrt(), variance.rsqrt()
    spread = (groups - groups.mean(-1, keepdim=True)).abs()
    each = (
        scale[..., None] * of_mean[..., None] + (scale[..., None] * spread + 1) * share[..., None]
    )
    each = each.where(share[..., None].isfinite(), math.inf)
    weight = operands[1].abs().max() if op["weight"] else 1.0
    return each.reshape(data.shape) * weight, of_mean, scale * share
