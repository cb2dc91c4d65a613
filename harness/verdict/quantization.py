"""Quantize and dequantize, whose errors are whole steps.

The integers are carried as float64, so that their samples can hold a fraction of a step: as in
`edges.step`, the budget of what follows is then the effect of whole steps.
"""

from typing import Any

import torch
from torch import Tensor

from etconform.harness.verdict import sums
from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import MARGIN, Arithmetic, Estimate, Jumps
from etconform.harness.verdict.precision import BFLOAT16, FLOAT32

# A budget stands for this many standard deviations of the steps by which a backend differs.
_SIGMAS = 6

# The variance of the difference between two independent roundings.
_FULL_VARIANCE = 1 / 6

# Of a step. torchao also keeps a scale above an epsilon, which a backend need not.
_TIE, _LEAST_SCALE = 1e-3, 1e-6
# Four roundings of a position of up to 255, and twice that.
_DECLARED_TIE = 8 * 255 * FLOAT32.unit
# Beyond this, so many elements may round either way that any grid would do.
_WIDEST_TIE = 0.05
_MANY_TIES, _SHARE_OF_TIES = 8, 0.05
# In steps.
_REACH_OF_FEW, _REACH_OF_MANY = 8.0, 3.3
# Such an element does go a step off, and later its neighbours' samples may cancel a part of its
# own. The samples reach 1.5 times as far, so this is the most that refuses two steps.
_REACH_NEAR_A_TIE = 1.3

# A layer's bias is rounded to its input's step times its weight's, which is 1/127 of the largest.
# An error of this share of a step in each input allows for that.
_BIAS_SHARE = 1 / 1500

_FORMS = ("per_tensor", "per_channel", "per_token", "affine")
QUANTIZE = frozenset(f"quantize_{form}" for form in _FORMS)
DEQUANTIZE = frozenset(f"dequantize_{form}" for form in _FORMS)


def quantize(call: Call, native: Tensor, arithmetic: Arithmetic) -> Estimate:
    """A backend that computes in integers may round to either side of the graph's own value."""
    source = call.operands[0]
    scale, zero_point = _parameters(call)
    lowest, highest = call["quant_min"], call["quant_max"]
    if lowest is None:
        lowest, highest = torch.iinfo(native.dtype).min, torch.iinfo(native.dtype).max
    position = source.center / scale + zero_point
    center = position.round().clamp(lowest, highest)
    inherited = MARGIN * source.noise / scale
    off_grid = (position - position.round()).abs()
    if call.name == "quantize_per_token" or isinstance(call.arguments.get("scale"), Estimate):
        # Dynamic quantization: the backend may choose a grid of its own, such as one a row.
        reach = torch.full_like(position, _SIGMAS * _FULL_VARIANCE**0.5)
        if source.samples is None and _has_a_grid_for_each_row(call):
            # There is no finer one. But a tie may go either way, and the layer that follows may
            # hold its weight's scales in bfloat16.
            narrow = (0.5 - off_grid < _TIE) + MARGIN * BFLOAT16.unit * (center - zero_point).abs()
            reach = narrow.where(scale > _LEAST_SCALE, reach)
        elif _is_declared(call, arithmetic):
            # The error of a row's largest element moves the grid too.
            tie = _DECLARED_TIE + 2 * inherited.amax(-1, keepdim=True)
            is_known = (scale > _LEAST_SCALE) & (tie < _WIDEST_TIE)
            reach = _of_ties((0.5 - off_grid < tie) & is_known).where(is_known, reach)
    elif source.samples is None:
        center = native.double()
        reach = (0.5 - off_grid <= 8 * arithmetic.precision.unit * position.abs()).double()
    elif (off_grid < 1e-3).all():
        # Data was only moved since the last quantization.
        reach = torch.zeros_like(position)
    else:
        variance = (0.8 * inherited / _SIGMAS).clamp(max=_FULL_VARIANCE)
        least = torch.where(0.5 - off_grid <= inherited, _REACH_NEAR_A_TIE, 1.0)
        reach = (_SIGMAS * variance.sqrt()).maximum(least)
        reach = reach.masked_fill((off_grid < 1e-3) & (inherited == 0), 0.0)
    deviations = (source.all_samples() - source.center) / scale + arithmetic.jitter(reach / MARGIN)
    saturated = (position - inherited - 1 > highest) | (position + inherited + 1 < lowest)
    samples = center + deviations.nan_to_num(0.0).masked_fill(saturated, 0.0)
    return Estimate(center, samples, max(call.jumps, Jumps.QUANTIZATION))


def dequantize(call: Call) -> tuple[Estimate, Tensor]:
    """The result, and its loss in units of roundoff: the zero point may be scaled on its own."""
    source = call.operands[0]
    scale, zero_point = _parameters(call)
    center = (source.center.double() - zero_point) * scale
    samples = None if source.samples is None else (source.samples.double() - zero_point) * scale
    offset = abs(zero_point * scale)
    if call.name.endswith("per_token"):
        # A layer with groups of weights carries it through a sum of floats, one for each group.
        offset = offset * sums.growth(center.shape[-1], FLOAT32)
    return Estimate(center, samples, source.jumps), center.abs() + offset


def bias_rounding(call: Call) -> float:
    """An absolute error for the results of a dequantize."""
    return _BIAS_SHARE * call["scale"] if isinstance(call["scale"], float) else 0.0


def _has_a_grid_for_each_row(call: Call) -> bool:
    """An asymmetric one of 8 bits, as torchao gives the input of a layer with 4-bit weights."""
    row = [1] * (call.first.dim() - 1) + list(call.first.shape[-1:])
    if call["block_size"] != row or call["quant_max"] not in (127, None):
        return False
    return call["zero_point"] is not None and bool(call["zero_point"].any())


def _of_ties(ties: Tensor) -> Tensor:
    """The errors of a few may cancel in every sample. Those of many, as in an image of bytes, do
    not, and need just the room for all to go the other way."""
    are_many = (ties.sum(-1, keepdim=True) >= _MANY_TIES) | (ties.double().mean() > _SHARE_OF_TIES)
    return ties.double() * torch.where(are_many, _REACH_OF_MANY, _REACH_OF_FEW)


def _is_declared(call: Call, arithmetic: Arithmetic) -> bool:
    """The grid that a flow's `dynamic_grid` gives, where float32 works it out."""
    working = arithmetic.working(call.originals["input"].dtype)
    return call.name == "quantize_per_token" and working.holds(FLOAT32)


def _by_block(values: Tensor | None, blocks: list[int], call: Call) -> Any:
    """torchao has one scale and one zero point for each block of a tensor."""
    if values is None:
        return 0
    values = values.reshape([n // block for n, block in zip(call.first.shape, blocks, strict=True)])
    for dim, block in enumerate(blocks):
        if values.shape[dim] > 1:
            values = values.repeat_interleave(block, dim)
    return values


def _parameters(call: Call) -> tuple[Any, Any]:
    if blocks := call["block_size"]:
        return _by_block(call["scale"], blocks, call), _by_block(call["zero_point"], blocks, call)
    if call.name.endswith("per_token"):
        return call["scales"], call["zero_points"]
    if "axis" not in call.arguments:
        return call["scale"], call["zero_point"]
    shape = [1] * call.first.dim()
    shape[call["axis"]] = -1
    zero_points = call["zero_points"]
    return call["scales"].reshape(shape), 0 if zero_points is None else zero_points.reshape(shape)
