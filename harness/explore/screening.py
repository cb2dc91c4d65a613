"""Narrow stand-ins for the budgets of a large model's made-up calls.

A budget takes some 25 times as long as eager. An output that is as near to eager as the example's
had to be needs none. Any other is judged by its real budget, which is worked out only then.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.stages.build import InputSet
from etconform.harness.verdict.budget import margin
from etconform.harness.verdict.estimate import MARGIN
from etconform.harness.verdict.expected import Array, Budget, Expected

# An example whose budget is a larger share of its output is no guide to another call's. Such a
# call must then be as near as float32 brings a deep network.
_WIDEST, _OF_FLOAT32 = 1e-3, 1e-4
# A quantized call may use this part of the example's budget, and at most this share of its spread.
_PART, _OF_INT8 = 0.25, 0.05
# Of normal values.
_RMS_OVER_MEDIAN = 1.48


def screens(
    answers: Mapping[str, Sequence[Expected]],
    calls: Sequence[InputSet],
    examples: Mapping[str, Sequence[Expected]],
    is_quantized: bool = False,
) -> dict[str, list[Expected]] | None:
    """Only each method's example has budgets. None if a call cannot be vouched for."""
    found, screen = {}, _screen_quantized if is_quantized else _screen
    for call in calls:
        made = list(map(screen, answers[call.name], examples[call.method]))
        if any(one is None for one in made):
            return None
        found[call.name] = list(filter(None, made))
    return found


def _screen(answer: Expected, example: Expected) -> Expected | None:
    if not example.budget or not answer.values.size:
        return answer
    values, share = answer.values, example.budget_share
    if share is None or example.weak or not np.isfinite(values).all():
        return None
    share = share if share <= _WIDEST else _OF_FLOAT32
    most = _of_its_slices(example.budget.noise, values.shape)
    return _within(share * _size(values), most, answer, example.budget, margin(values.size))


def _screen_quantized(answer: Expected, example: Expected) -> Expected | None:
    if not example.budget or not answer.values.size:
        return answer
    values, share = answer.values, example.budget_share
    if share is None or not np.isfinite(values).all():
        return None
    # A share of a large mean would let a constant pass.
    error = np.minimum(_PART * share * _size(values), _OF_INT8 * _size(values - np.median(values)))
    # Any element may be as saturated as the example's most saturated one.
    return _within(error, _PART * example.budget.noise.min(), answer, example.budget)


def _size(values: Array) -> Array:
    """A few huge values must not raise it for the rest, as they would an RMS."""
    return np.maximum(np.abs(values), _RMS_OVER_MEDIAN * np.median(np.abs(values)))


def _of_its_slices(noise: Array, shape: Sequence[int]) -> Array:
    """For each element, the example's in its row, its column or its channel, whichever is least.

    So a detector's scores do not get the room of the boxes beside them.
    """
    if noise.ndim != len(shape) or not noise.size:
        return np.zeros(())
    axes = range(noise.ndim)
    means = [
        noise.mean(tuple(other for other in axes if other != axis), keepdims=True) for axis in axes
    ]
    fitted = (m if m.size == size else m.min() for m, size in zip(means, shape, strict=True))
    return functools.reduce(np.minimum, fitted, np.array(np.inf))


def _within(
    rms_error: Array, most_noise: Array, answer: Expected, like: Budget, times: float = MARGIN
) -> Expected:
    values, limit = answer.values, like.rms_limit
    noise = np.minimum(rms_error / min(limit or MARGIN, MARGIN), most_noise)
    low, high = values - times * noise, values + times * noise
    nowhere = np.zeros(values.shape, bool)
    return replace(answer, budget=Budget(low, high, nowhere, nowhere, nowhere, noise, limit))
