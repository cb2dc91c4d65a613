"""The `compare` stage: judges outputs against stored expectations, with numpy alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etconform.harness.stats import OutputStats
from etconform.harness.verdict.expected import Array, Budget, Choice, Expected, Output
from etconform.harness.verdict.precision import FLOAT16, FLUSHED_WITHIN

# In units of noise: an RMS error that narrow sums and flushing account for.
_EXPLAINED = 3.0
# In smallest normal numbers. The budget of a larger result has room for a flushed term.
_SMALL = 64
_USELESS = "a useless answer"


@dataclass(frozen=True)
class Mismatch:
    """`kind` is the same on every processor; `detail` has the numbers."""

    output: int | None
    kind: str
    detail: str

    @property
    def is_of_values(self) -> bool:
        return self.kind in ("wrong values", _USELESS)


@dataclass(frozen=True)
class Verdict:
    mismatches: list[Mismatch]
    stats: list[OutputStats]


def compare(
    outputs: Sequence[Output], expected: Sequence[Expected], half_arithmetic: bool = False
) -> Verdict:
    """Judges every output of one call. `half_arithmetic` is as for a `Processor`."""
    if len(outputs) != len(expected):
        detail = f"got {len(outputs)} outputs, expected {len(expected)}"
        return Verdict([Mismatch(None, "wrong number of outputs", detail)], [])
    verdict = Verdict([], [])
    with np.errstate(all="ignore"):
        for index, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
            stats, fault = _judge(got, wanted, half_arithmetic)
            verdict.stats.append(stats)
            if fault:
                verdict.mismatches.append(Mismatch(index, *fault))
    return verdict


def error_stats(got: Array, wanted: Array) -> OutputStats:
    """Plain error metrics, over the elements that are finite on both sides."""
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    finite = np.isfinite(got) & np.isfinite(wanted)
    if not finite.any():
        return OutputStats()
    error, signal = np.abs(got[finite] - wanted[finite]), wanted[finite]
    with np.errstate(all="ignore"):
        snr = float(10 * np.log10(np.sum(signal**2) / np.sum(error**2)))
    return OutputStats(float(error.max()), float(error.mean()), snr if error.any() else math.inf)


def _judge(
    output: Output, expected: Expected, half_arithmetic: bool
) -> tuple[OutputStats, tuple[str, str] | None]:
    got, wanted = output.values, expected.values
    if output.dtype != expected.dtype:
        return OutputStats(), ("wrong dtype", f"got {output.dtype}, expected {expected.dtype}")
    if got.shape != wanted.shape:
        detail = f"got shape {list(got.shape)}, expected {list(wanted.shape)}"
        return OutputStats(), ("wrong shape", detail)
    if expected.unordered_axis is not None:
        got = np.sort(got, axis=expected.unordered_axis)
    stats = error_stats(got, wanted)
    stats.weak = expected.weak
    budget, given = expected.budget, got
    if half_arithmetic and budget and output.dtype == FLOAT16.name:
        got = _before_flushing(got, wanted)
    if expected.choice:
        used = np.where(_chosen_well(got, wanted, expected.choice), 0.0, np.inf)
    elif budget:
        used = _share_of_budget(got, wanted, budget)
    else:
        used = np.where((got == wanted) | ((got != got) & (wanted != wanted)), 0.0, np.inf)

    def wrong(summary: str) -> tuple[OutputStats, tuple[str, str]]:
        worst, stats.budget = _worst(got, expected, used)
        return stats, ("wrong values", f"{summary}, {worst}, budget {stats.budget:.2g}")

    stats.budget_used = float(used.max(initial=0.0))
    if stats.budget_used > 1:
        count = int(np.count_nonzero(used > 1))
        return wrong(f"{count} of {got.size} elements over budget")
    if budget and budget.useful is not None:
        error = float(
            np.sqrt(np.mean(np.square(np.nan_to_num(given - wanted, posinf=0, neginf=0))))
        )
        stats.budget_used = max(stats.budget_used, error / budget.useful)
        if error > budget.useful:
            if _share_of_rms_limit(got, wanted, budget, _EXPLAINED) <= 1:
                return stats, _useless(given, expected, error, half_arithmetic)
            return wrong(f"the RMS error is {error:.3g}, over {budget.useful:.3g}")
    if budget and budget.rms_limit is not None:
        share = _share_of_rms_limit(got, wanted, budget, budget.rms_limit)
        stats.budget_used = max(stats.budget_used, share)
        if share > 1:
            return wrong(f"the RMS error of {got.size} elements is {share:.3g} times its budget")
    if budget and budget.ceiling is not None:
        error = float(np.sqrt(np.mean(np.square(got.astype(np.float64) - wanted))))
        stats.budget_used = max(stats.budget_used, error / budget.ceiling)
        if not error <= budget.ceiling:
            summary = f"the signal is lost: the RMS error is {error:.3g}, over {budget.ceiling:.3g}"
            return wrong(summary)
    return stats, None


def _before_flushing(got: Array, wanted: Array) -> Array:
    """Inside a kernel, a factor of a small result may be flushed, or two terms of its sum."""
    size, tiny = abs(wanted), FLOAT16.tiny
    lost = np.where(size < _SMALL * tiny, np.clip(wanted - got, -2 * tiny, 2 * tiny), 0)
    return np.where((got == 0) & (size < FLUSHED_WITHIN * tiny), wanted, got + np.nan_to_num(lost))


def _useless(got: Array, expected: Expected, error: float, half: bool) -> tuple[str, str]:
    share = error / np.sqrt(np.mean(np.square(np.nan_to_num(expected.values, posinf=0, neginf=0))))
    cause = (
        "The cause is the processor's float16: it keeps sums in float16, and flushes subnormals."
        if half
        else "Sums that are kept in 16 bits, or flushed subnormals, could be the cause."
    )
    worst, _ = _worst(got, expected, np.ones(got.shape))
    return _USELESS, f"the RMS error is {share:.0%} of the output, {worst}\n{cause}"


def _share_of_budget(got: Array, wanted: Array, budget: Budget) -> Array:
    """Each element's error over its budget: more than 1 is wrong."""
    inside = (got >= budget.low) & (got <= budget.high)
    reach = np.where(got > wanted, budget.high, budget.low).astype(np.float64) - wanted
    share = np.abs((got.astype(np.float64) - wanted) / reach)
    share = np.where(
        inside,
        np.minimum(np.nan_to_num(share, nan=0.0), 1.0),
        np.maximum(np.nan_to_num(share, nan=np.inf, posinf=np.inf), np.nextafter(1.0, 2.0)),
    )
    special = np.where(np.isnan(got), budget.nan, np.where(got > 0, budget.above, budget.below))
    return np.where(np.isfinite(got), share, np.where(special, 0.0, np.inf))


def _share_of_rms_limit(got: Array, wanted: Array, budget: Budget, limit: float) -> float:
    ratios = np.asarray((got.astype(np.float64) - wanted) / budget.noise)
    ratios = ratios[np.isfinite(ratios)]
    if not ratios.size:
        return 0.0
    # The RMS of a few elements says no more than the elements do.
    return float(np.sqrt(np.mean(ratios**2)) / (limit + 16 / math.sqrt(ratios.size)))


def _chosen_well(got: Array, wanted: Array, choice: Choice) -> Array:
    width = choice.low.shape[1]
    valid = (got >= 0) & (got < width)
    index = np.where(valid, got, 0)
    low, high = choice.low[choice.row, index], choice.high[choice.row, index]
    good = valid & (low <= choice.wanted_high) & (high >= choice.wanted_low)
    if not choice.exact_ties_open:
        good = good & ((got == wanted) | (low < high) | (choice.wanted_low < choice.wanted_high))
    if choice.distinct:
        _, which, counts = np.unique(
            choice.row * width + index, return_inverse=True, return_counts=True
        )
        good = good & (counts[which].reshape(got.shape) == 1)
    return good


def _worst(got: Array, expected: Expected, used: Array) -> tuple[str, float]:
    """The worst element in words, and the room that it had."""
    error = np.abs(got.astype(np.float64) - expected.values)
    ranking = np.where(used == used.max(), np.nan_to_num(error, nan=np.inf, posinf=np.inf), -1.0)
    at = np.unravel_index(np.argmax(ranking), got.shape)
    room = 0.0
    if expected.budget and np.isfinite(expected.values[at]):
        side = expected.budget.high if got[at] > expected.values[at] else expected.budget.low
        room = abs(float(side[at]) - float(expected.values[at]))
    digits = 17 if expected.dtype == "float64" else 8
    values = [
        f"{a[at]:.{digits}g}" if a.dtype.kind == "f" else str(a[at]) for a in (got, expected.values)
    ]
    place = [int(i) for i in at]
    return f"worst at {place}\ngot {values[0]}, expected {values[1]}", room
