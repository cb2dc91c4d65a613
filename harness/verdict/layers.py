"""Estimates a large layer with exact weights, as the general rules would, in less time.

It is linear, so its samples need only their deviations, and those need only float32. Its weight is
widened in blocks that stay in the processor's cache.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from etconform.harness.verdict import sums
from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import LARGE, Estimate
from etconform.harness.verdict.precision import Precision

# The names of its input, its weight and its bias.
_OPERANDS = {
    "mm": ("self", "mat2", ""),
    "addmm": ("mat1", "mat2", "self"),
    "convolution": ("input", "weight", "bias"),
}
_NARROW = torch.float32, torch.float16, torch.bfloat16
_MANY_PRODUCTS = 2**24
_FEWEST_COLUMNS = 256


def widens_itself(name: str, arguments: Mapping[str, Any]) -> Tensor | None:
    """The weight of a matrix product that `estimate` takes as it is."""
    is_plain = all(arguments.get(scale, 1) == 1 for scale in ("alpha", "beta"))
    weight = arguments.get("mat2") if name in _OPERANDS and is_plain else None
    return weight if weight is not None and weight.dtype in _NARROW else None


def estimate(call: Call, native: Tensor, working: Precision) -> tuple[Estimate, Tensor] | None:
    """Its result with the errors that it inherits, and its own loss. None for another operator."""
    if call.name not in _OPERANDS or native.dtype not in _NARROW:
        return None
    values, weight, bias = map(call.arguments.get, _OPERANDS[call.name])
    assert values and weight
    size = weight.center.numel()
    products = native.numel() * size // native.shape[1]
    if weight.samples is not None or (size <= LARGE and products < _MANY_PRODUCTS):
        return None
    if call.name == "convolution":
        [center] = call.run()
        [loss] = sums.RULES[call.name](call, [center], working)
    elif widens_itself(call.name, call.originals) is not None:
        center, loss = _product(values.center.double(), weight.center, bias, working)
    else:
        return None
    if not call.inexact:
        return Estimate(center), loss
    if (bias and bias.samples is not None) or (moved := _deviations(call, values)) is None:
        weight.center = weight.center.double()
        return call.propagate()[0], loss
    return Estimate(center, moved.add_(center), call.jumps), loss


def _product(
    values: Tensor, weight: Tensor, bias: Estimate | None, working: Precision
) -> tuple[Tensor, Tensor]:
    squared, paired = values.square(), sums.times_neighbour(values, -1)
    parts = []
    for block in weight.split(max(LARGE // len(weight), _FEWEST_COLUMNS), 1):
        wide = block.double()
        parts.append(
            (values @ wide, squared @ wide.square(), paired @ sums.times_neighbour(wide, 0))
        )
    center, squares, lagged = (torch.cat(column, 1) for column in zip(*parts, strict=True))
    if bias:
        center += bias.center
        squares += bias.center.square()
    return center, sums.sum_loss(len(weight) + bool(bias), working, center, squares, lagged)


def _deviations(call: Call, values: Estimate) -> Tensor | None:
    """What the layer makes of its input's. None if float32 cannot hold them."""
    weight = call.originals[_OPERANDS[call.name][1]].float()
    deviations = (values.all_samples() - values.center).flatten(0, 1)
    within = tuple(range(1, deviations.dim()))
    scales = deviations.amax(within, True).maximum(-deviations.amin(within, True))
    scales = scales.where(scales != 0, 1.0)
    scaled = deviations.div_(scales).float()
    if call.name == "convolution":
        options = list(call.originals.values())[3:]
        with torch.backends.mkldnn.flags(True, None, None, None):
            moved = call.op(scaled, weight, None, *options)
    else:
        moved = scaled @ weight
    if not moved.sum().isfinite():
        return None
    return (moved * scales).unflatten(0, (-1, len(values.center)))
