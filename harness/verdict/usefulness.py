"""A limit on what 16-bit arithmetic may lose.

A budget allows for sums that are kept in 16 bits, and for flushed subnormals. In a long sum that
can be all of the answer. So the error is also held to what careful 16-bit arithmetic would lose.
"""

import math
from dataclasses import replace

import numpy as np

from etconform.harness.verdict.estimate import MARGIN
from etconform.harness.verdict.expected import Array, Expected

# An RMS error of this share of the output is always allowed. A gain of 1.05 is more.
_SHARE = 0.04
# Within this share, a pass is not weak.
_SHARP = 0.1


def needs_limit(expected: Expected) -> bool:
    """A deep network's output has a limit already, and its segments get this one."""
    budget = expected.budget
    if not budget or budget.rms_limit is None or budget.ceiling is not None:
        return False
    return (expected.budget_share or 0.0) > _SHARE


def limited(expected: Expected, careful: Expected) -> Expected:
    """`careful` is the same output, under `Arithmetic.careful`."""
    if not (expected.budget and careful.budget and needs_limit(expected)):
        return expected
    size = _rms(expected.values)
    limit = max(_SHARE * size, MARGIN * _rms(careful.budget.noise))
    # The RMS of a few elements is much a matter of chance.
    limit *= 1 + 3 / math.sqrt(expected.values.size)
    weak = expected.weak and limit > _SHARP * size
    return replace(expected, budget=replace(expected.budget, useful=limit), weak=weak)


def _rms(values: Array) -> float:
    finite = np.nan_to_num(values.astype(np.float64), posinf=0.0, neginf=0.0)
    return float(np.sqrt(np.mean(finite**2)))
