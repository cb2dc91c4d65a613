"""Estimates the results of one operator, by the rule that fits its kind."""

import contextlib
from collections.abc import Callable

import torch
from torch import Tensor

from etconform.harness.verdict import (
    edges,
    layers,
    pointwise,
    quantization,
    selections,
    sums,
    trust,
    wider,
)
from etconform.harness.verdict.call import Call, substitute
from etconform.harness.verdict.estimate import (
    LARGE,
    MARGIN,
    Arithmetic,
    Estimate,
    Jumps,
    is_inexact,
    widened,
)
from etconform.harness.verdict.precision import FLUSHED_WITHIN, Precision

# In smallest normal numbers. From operands this small, a subnormal result is to be expected.
_NEAR_SUBNORMAL = 64

_KNOWN_NAMESPACES = ("aten", "prims", "quantized_decomposed", "torchao", "dim_order_ops")

# These only move, drop or pick values. So do the `_copy` forms of views.
_EXACT = frozenset(
    [
        "abs",
        "neg",
        "relu",
        "hardtanh",
        "clamp",
        "clamp_min",
        "clamp_max",
        "maximum",
        "minimum",
        "fmax",
        "fmin",
        "max",
        "min",
        "amax",
        "amin",
        "aminmax",
        "median",
        "nanmedian",
        "where",
        "masked_fill",
        "masked_select",
        "masked_scatter",
        "nan_to_num",
        "fill",
        "zero",
        "clone",
        "cat",
        "stack",
        "repeat",
        "repeat_interleave",
        "flip",
        "roll",
        "tril",
        "triu",
        "index",
        "_unsafe_index",
        "index_select",
        "index_fill",
        "index_put",
        "_index_put_impl",
        "gather",
        "take",
        "embedding",
        "scatter",
        "select_scatter",
        "slice_scatter",
        "diagonal_scatter",
        "as_strided_scatter",
        "diag_embed",
        "pixel_shuffle",
        "pixel_unshuffle",
        "channel_shuffle",
        "im2col",
        "max_unpool2d",
        "max_unpool3d",
        "constant_pad_nd",
        "reflection_pad1d",
        "reflection_pad2d",
        "reflection_pad3d",
        "replication_pad1d",
        "replication_pad2d",
        "replication_pad3d",
        "upsample_nearest1d",
        "upsample_nearest2d",
        "upsample_nearest3d",
        "_upsample_nearest_exact1d",
        "_upsample_nearest_exact2d",
        "_upsample_nearest_exact3d",
        "native_dropout",
        "_unique2",
        "_clone_dim_order",
    ]
)

# These take nothing from the values of their inputs, or work on their bits.
_AS_EAGER = frozenset(
    [
        "empty",
        "empty_like",
        "empty_strided",
        "new_empty",
        "new_empty_strided",
        "zeros",
        "zeros_like",
        "new_zeros",
        "ones",
        "ones_like",
        "new_ones",
        "full",
        "full_like",
        "new_full",
        "scalar_tensor",
        "eye",
        "resize",
        "nextafter",
        "frexp",
        "choose_qparams",
        "choose_qparams_affine",
        "choose_qparams_per_token_asymmetric",
        "choose_qparams_symmetric",
    ]
)


def estimate(call: Call, natives: list[Tensor], arithmetic: Arithmetic) -> list[Estimate] | None:
    """An estimate for each of eager's results, or None if eager's are the only right ones.

    One that eager contradicts is worked out again in the operator's own dtype.
    """
    if call.jumps == Jumps.UNKNOWN and call.name not in _AS_EAGER:
        return [_unknown(widened(native)) for native in natives]
    believed: list[Estimate | None] = [None] * len(natives)
    # A custom operator's name says nothing of its rule.
    if known := call.op.namespace in _KNOWN_NAMESPACES:
        if (by_rule := _by_rule(call, natives, arithmetic)) is None:
            return None
        believed = [
            e if trust.agrees(e, n, known) else None for e, n in zip(by_rule, natives, strict=False)
        ]
    for widen in (False,) if known else (True, False):
        if all(believed):
            break
        with trust.poisoned_memory(), contextlib.suppress(Exception):
            # On eager's own inputs, where no noise can excuse a difference.
            again = call.on_originals(widen).propagate()
            for at, other in enumerate(_with_no_rule(call, natives, arithmetic, widen)):
                if not believed[at] and trust.agrees(again[at], natives[at], known):
                    believed[at] = other
    results = [found or _unknown(widened(n)) for found, n in zip(believed, natives, strict=False)]
    if call.jumps == Jumps.UNBOUNDED:
        # A step or a choice would put its own kind of jump in that place.
        for result in results:
            result.jumps = max(result.jumps, call.jumps)
    return results


def _unknown(value: Tensor) -> Estimate:
    return Estimate(value, Estimate(value).all_samples(), Jumps.UNKNOWN)


def _by_rule(call: Call, natives: list[Tensor], arithmetic: Arithmetic) -> list[Estimate] | None:
    dtype = natives[0].dtype
    if call.name in _AS_EAGER or not natives[0].numel():
        return None
    if call.name in quantization.QUANTIZE:
        return [quantization.quantize(call, natives[0], arithmetic)]
    if call.name in quantization.DEQUANTIZE:
        if not call.inexact and natives[0].numel() > LARGE:
            return None
        result, loss = quantization.dequantize(call)
        return [_round(call, result, loss, dtype, arithmetic, quantization.bias_rounding(call))]
    if selections.is_selection(call.name, len(natives)):
        return selections.select(call)
    if pointwise.is_pointwise(call) and edges.is_step(call, dtype):
        if call.inexact or edges.divides_and_rounds(call):
            return [edges.step(call, dtype, arithmetic)]
        return None
    if not any(is_inexact(native.dtype) for native in natives):
        return call.propagate() if call.inexact else None
    if _is_exact(call):
        return _moved(call, dtype, arithmetic) if call.inexact else None
    if pointwise.is_pointwise(call):
        return _elementwise(call, natives, arithmetic)
    if call.name in sums.RULES and call.first.numel():
        if layer := layers.estimate(call, natives[0], arithmetic.working(dtype)):
            return [_round(call, *layer, dtype, arithmetic)]
        results = call.propagate()
        centers = [result.center for result in results]
        losses = sums.RULES[call.name](call, centers, arithmetic.working(dtype))
        return _rounded(call, results, losses, natives, arithmetic)
    try:
        return _with_no_rule(call, natives, arithmetic, widen=True)
    except (RuntimeError, AssertionError):
        return _with_no_rule(call, natives, arithmetic, widen=False)


def _rounded(
    call: Call,
    results: list[Estimate],
    losses: list[Tensor],
    natives: list[Tensor],
    arithmetic: Arithmetic,
) -> list[Estimate]:
    dtype = natives[0].dtype
    return [
        _round(call, result, loss, dtype, arithmetic) if is_inexact(native.dtype) else result
        for result, loss, native in zip(results, losses, natives, strict=True)
    ]


def _is_exact(call: Call) -> bool:
    if call["accumulate"] or call["reduce"] or call.name == "_to_copy":
        return False
    return call.name in _EXACT or call.name.endswith("_copy")


def _round(
    call: Call,
    result: Estimate,
    loss: Tensor,
    dtype: torch.dtype,
    arithmetic: Arithmetic,
    further: Tensor | float = 0.0,
) -> Estimate:
    """Applies `loss`, which is in units of roundoff, and `further`, which is absolute."""
    working = arithmetic.working(dtype)
    if call.name not in sums.RESAMPLERS:
        loss = loss.nan_to_num(0.0, 0.0)
    noise = loss * working.unit + further
    name = f"{call.op.namespace}::{call.name}"
    if bound := arithmetic.wider_bounds.get(name):
        noise = noise * bound.factor
        arithmetic.wider_bounds_used[name] = bound.reason
    flushes = not working.careful or any(_is_tiny(one.center, working) for one in call.operands)
    if working.careful and flushes:
        noise = noise + FLUSHED_WITHIN * working.tiny / MARGIN
    if bound:
        return wider.rounded(call, bound, result, noise, arithmetic, working, flushes)
    return arithmetic.rounded(result, noise, working, flushes)


def _is_tiny(values: Tensor, working: Precision) -> bool:
    return values.is_floating_point() and bool(values.abs().mean() < _NEAR_SUBNORMAL * working.tiny)


def _moved(call: Call, dtype: torch.dtype, arithmetic: Arithmetic) -> list[Estimate]:
    first, *rest = call.propagate()
    if call.name in edges.KINKS:
        first = edges.past_kinks(call, first, arithmetic)
    lost = pointwise.scalar_loss(call, first.center, arithmetic.working(dtype))
    if isinstance(lost, Tensor):
        first = arithmetic.rounded(first, lost, arithmetic.working(dtype))
    return [first, *rest]


def _elementwise(call: Call, natives: list[Tensor], arithmetic: Arithmetic) -> list[Estimate]:
    if any(operand.center.dtype in _INTEGERS for operand in call.operands):
        call = _changed(call, _as_float)
    dtype = natives[0].dtype
    working = arithmetic.working(dtype)
    result, *rest = call.propagate()
    if call.inexact and edges.bends(call) and not dtype.is_complex:
        result = edges.past_kinks(call, result, arithmetic)
    result = pointwise.with_limits(call, result)
    loss = pointwise.loss(call, result, working)
    further = pointwise.scalar_loss(call, result.center, working) + pointwise.pole_loss(call)
    return [_round(call, result, loss, dtype, arithmetic, further), *rest]


def _with_no_rule(
    call: Call, natives: list[Tensor], arithmetic: Arithmetic, widen: bool
) -> list[Estimate]:
    """It may be as wrong as if its inputs had been rounded once more."""
    working = arithmetic.working(natives[0].dtype)

    def nudged(operand: Estimate) -> Estimate:
        if not is_inexact(operand.center.dtype):
            return operand
        noise = (operand.center.abs() * working.unit).nan_to_num(0.0, 0.0)
        return arithmetic.rounded(operand, noise, working)

    results = _changed(call, nudged, widen).propagate()
    terms = max((operand.center.numel() for operand in call.operands), default=1)
    losses = []
    for result in results:
        size = result.center.abs() if is_inexact(result.center.dtype) else result.center
        if not call.operands:  # arange and linspace add steps to a start.
            size = size.max().expand_as(size) * (size != size.round()).any()
        losses.append(size * 2 * sums.growth(terms / max(size.numel(), 1), working))
    return _rounded(call, results, losses, natives, arithmetic)


_INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def _as_float(operand: Estimate) -> Estimate:
    if operand.center.dtype not in _INTEGERS:
        return operand
    samples = None if operand.samples is None else operand.samples.double()
    return Estimate(operand.center.double(), samples, operand.jumps)


def _changed(call: Call, change: Callable[[Estimate], Estimate], widen: bool = True) -> Call:
    changed = {operand: change(operand) for operand in call.operands}
    arguments = {n: substitute(v, Estimate, changed.get) for n, v in call.arguments.items()}
    return Call(call.op, arguments, call.originals, widen)
