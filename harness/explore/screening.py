"""Narrow stand-ins for the budgets of a large model's made-up calls.

A budget takes some 25 times as long as eager. An output that is as near to eager as the example's
had to be needs none. Any other is judged by its real budget, which is worked out only then.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.verdict.estimate import MARGIN
from etconform.harness.verdict.expected import Budget, Expected

# An example whose budget is a larger share of its output is no guide to another call's. Such a
# call must then be as near as float32 brings a deep network.
_WIDEST, _OF_FLOAT32 = 1e-3, 1e-4
# Of normal values.
_RMS_OVER_MEDIAN = 1.48


def screens(answers: Sequence[Expected], example: Sequence[Expected]) -> list[Expected] | None:
    """`answers` are eager's alone, and `example` has budgets. None if it cannot vouch for them."""
    made = list(map(_screen, answers, example))
    return None if any(one is None for one in made) else list(filter(None, made))


def _screen(answer: Expected, example: Expected) -> Expected | None:
    if not example.budget or not answer.values.size:
        return answer
    values, share = answer.values, example.budget_share
    if share is None or example.weak or not np.isfinite(values).all():
        return None
    share = share if share <= _WIDEST else _OF_FLOAT32
    # A few huge values must not widen it for the rest, as they would an RMS.
    size = np.maximum(np.abs(values), _RMS_OVER_MEDIAN * np.median(np.abs(values)))
    limit = example.budget.rms_limit
    noise, nowhere = share * size / min(limit or MARGIN, MARGIN), np.zeros(values.shape, bool)
    low, high = values - MARGIN * noise, values + MARGIN * noise
    return replace(answer, budget=Budget(low, high, nowhere, nowhere, nowhere, noise, limit))
