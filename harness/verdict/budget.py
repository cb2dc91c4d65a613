"""Turns the estimate of an output into the plain data that `compare` judges against."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from etconform.harness.verdict.estimate import (
    MARGIN,
    RMS_LIMIT,
    SAMPLES,
    Arithmetic,
    Estimate,
    Jumps,
    precision_of,
    widened,
)
from etconform.harness.verdict.expected import Budget, Expected
from etconform.harness.verdict.raw import as_output

# The RMS error that is allowed, in units of noise. The second number holds where the first would
# let an output of zeros pass. Ten units of a quantizer's noise are most of one step.
_RMS_LIMITS = {Jumps.NONE: (RMS_LIMIT, 0.5), Jumps.QUANTIZATION: (10.0, 5.0)}
_MOST_OF_SPREAD, _FEW_LEVELS = 0.7, 8
_MANY_ELEMENTS = 2**12


def exactly(value: Any) -> Expected:
    output = as_output(value)
    return Expected(output.dtype, output.values)


def expect(
    eager: Tensor, estimate: Estimate, arithmetic: Arithmetic, deep: bool = False
) -> Expected:
    """Eager's own answer is always a right one, even where float64 disagrees."""
    expected = _expect(eager, estimate, arithmetic, deep)
    if estimate.jumps == Jumps.UNBOUNDED:
        return replace(expected, weak=True, unbounded=True)
    return expected


def _expect(eager: Tensor, estimate: Estimate, arithmetic: Arithmetic, deep: bool) -> Expected:
    exact = exactly(eager)
    axis = estimate.answers.unordered_axis
    if estimate.answers.choice:
        return Expected(exact.dtype, exact.values, choice=estimate.answers.choice)
    if eager.is_complex() and estimate.samples is not None:
        # Rounding mixes the two parts, so each may err as much as the whole number.
        samples = estimate.center + (estimate.samples - estimate.center) * (1 + 1j)
        parts = (torch.view_as_real(t.resolve_conj()) for t in (eager, estimate.center, samples))
        eager, center, samples = parts
        estimate = Estimate(center, samples)
    # A flow that computes in a narrower format than it returns is held to the narrower one's bits.
    spare = 0.0
    if eager.is_floating_point():
        working = arithmetic.working(eager.dtype)
        spare = 0.0 if working.holds(precision_of(eager.dtype)) else working.unit / 4
    if axis is not None:
        eager = eager.sort(axis).values
        samples = estimate.all_samples().sort(axis % eager.dim() + 1).values
        center = estimate.center.sort(axis).values
        estimate = Estimate(center, samples, estimate.jumps, estimate.answers)
    elif (estimate.samples is None and not spare) or not eager.numel():
        return exact
    if not estimate.center.is_floating_point():
        return _integers(exact.dtype, eager, estimate)
    if estimate.jumps == Jumps.QUANTIZATION:
        estimate = _evened(estimate, deep)
    budget, values = _floats(eager, estimate, spare)
    room = torch.as_tensor(budget.high - budget.low).where(values.isfinite(), 0.0) / 2
    weak = _rms(room.clamp(0, 1e100)) > _rms(values) / 2 > 0
    return Expected(exact.dtype, values.numpy().copy(), budget, unordered_axis=axis, weak=weak)


def with_signal_limit(expected: Expected, eager: Tensor, arithmetic: Arithmetic) -> Expected | None:
    """For a deep network, whose budget may be wider than its output. An error near the output's
    own spread leaves nothing of it: zeros or a constant err by that much, a shuffle by more.

    None if PyTorch's own rounding comes close to that.
    """
    values = torch.as_tensor(expected.values).flatten()
    if not expected.budget or not eager.is_floating_point() or expected.unordered_axis is not None:
        return expected
    levels = values.unique()
    if len(levels) < _FEW_LEVELS or not values.isfinite().all():
        return expected
    ceiling = max(
        _MOST_OF_SPREAD * float(values.std()),
        # An output that hardly varies is no finer than its last rounding, or its quantizer's step.
        MARGIN * arithmetic.working(eager.dtype).unit * _rms(values),
        float(levels.diff().min()),
    )
    if 2 * _rms(eager.flatten() - values) > ceiling:
        return None
    return replace(expected, budget=replace(expected.budget, ceiling=ceiling))


def _evened(estimate: Estimate, deep: bool) -> Estimate:
    """Raises an element's noise towards its neighbours'. Quantization's real errors come close to
    the simulated ones, so a few samples that chance to be small must not set a budget."""
    noise = estimate.noise
    gain = (_rms(noise[noise > 0]) / noise).nan_to_num(1.0).clamp(1, 3)
    if deep and noise.dim():
        # After many layers the samples err in a few directions, and real errors in others too.
        of_row = noise.square().mean(-1, keepdim=True).sqrt()
        gain = gain.maximum((of_row / noise).nan_to_num(1.0, 1.0))
    deviations = (estimate.all_samples() - estimate.center).mul_(gain - 1)
    samples = deviations.nan_to_num_(0.0, 0.0, 0.0).add_(estimate.all_samples())
    return Estimate(estimate.center, samples, estimate.jumps, estimate.answers)


def _integers(dtype: str, eager: Tensor, estimate: Estimate) -> Expected:
    low, high = estimate.interval()
    low, high = low.minimum(eager), high.maximum(eager)
    never = np.zeros(eager.shape, dtype=bool)
    budget = Budget(low.numpy(), high.numpy(), never, never, never, np.zeros(eager.shape))
    weak = eager.dtype == torch.bool and bool((low != high).double().mean() > 0.5)
    axis = estimate.answers.unordered_axis
    return Expected(dtype, eager.numpy().copy(), budget, unordered_axis=axis, weak=weak)


def _floats(eager: Tensor, estimate: Estimate, spare: float) -> tuple[Budget, Tensor]:
    largest = precision_of(eager.dtype).largest
    center, samples, eager = estimate.center, estimate.all_samples(), widened(eager).double()
    # A quantizer's noise has been evened, and needs no wider margin.
    times = margin(center.numel()) if estimate.jumps == Jumps.NONE else MARGIN
    slack = 0.0 if estimate.answers.bounds else times * estimate.noise
    low, high = estimate.answers.bounds or (center - slack, center + slack)
    # Float64 gave no number, but honest rounding may: nothing is known of that number.
    unknown = ~center.isfinite() & samples.isfinite().any(0)
    low = low.where(center.isfinite(), math.inf).masked_fill(unknown, -math.inf)
    high = high.where(center.isfinite(), -math.inf).masked_fill(unknown, math.inf)
    low = low.minimum((eager - slack).where(eager.isfinite(), math.inf))
    high = high.maximum((eager + slack).where(eager.isfinite(), -math.inf))
    if spare:
        low = low - (spare * low.abs()).nan_to_num(0.0, 0.0)
        high = high + (spare * high.abs()).nan_to_num(0.0, 0.0)

    def seen(test: Callable[[Tensor], Tensor]) -> Tensor:
        return test(samples).any(0) | test(center) | test(eager)

    noise = estimate.noise + (eager - center).abs().nan_to_num(0.0, 0.0)
    budget = Budget(
        low=low.numpy(),
        high=high.numpy(),
        nan=seen(torch.isnan).numpy(),
        above=(seen(torch.isposinf) | (high > largest)).numpy(),
        below=(seen(torch.isneginf) | (low < -largest)).numpy(),
        noise=noise.numpy(),
        rms_limit=_rms_limit(center, noise, estimate.jumps),
    )
    return budget, center.where(center.abs() <= largest, eager)


def margin(count: int) -> float:
    """Of many elements, some have samples that all chance to be small. The chance that they are
    `x` times too small falls as `x ** -SAMPLES`, so this keeps that of a whole output the same."""
    return MARGIN * max(1.0, count / _MANY_ELEMENTS) ** (1 / SAMPLES)


def _rms_limit(center: Tensor, noise: Tensor, jumps: Jumps) -> float | None:
    if jumps not in _RMS_LIMITS:
        return None
    usual, least = _RMS_LIMITS[jumps]
    typical = _rms(noise)
    return max(least, min(usual, _rms(center) / typical / 2)) if typical else usual


def _rms(values: Tensor) -> float:
    return float(values.nan_to_num(0.0, 0.0, 0.0).square().mean().sqrt())
