"""What each way of lowering a model gives and costs, and which ways no other beats."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from etconform.harness import units
from etconform.harness.result import Result
from etconform.harness.stats import ModelStats

MARK = "*"
# In dB. Above it there is only float32's rounding.
EXACT_SQNR = 100.0


@dataclass(frozen=True)
class Count:
    """Two values tie unless they differ by more than `noise`, and by more than this `share`."""

    title: str
    of: Callable[[Result, ModelStats], float | None]
    shown: Callable[[float], str]
    is_cost: bool = True
    share: float = 0.0
    noise: float = 0.0

    def value(self, result: Result) -> float | None:
        return self.of(result, result.model) if result.model and result.pte_bytes else None


def _sqnr(result: Result, stats: ModelStats) -> float | None:
    """Where the program did not run, its graph stands in."""
    return stats.quantization_sqnr if stats.sqnr is None else stats.sqnr


def decibels(value: float) -> str:
    return "exact" if value == math.inf else f"{value:.1f} dB"


SQNR = Count("SQNR", _sqnr, decibels, is_cost=False, noise=1.0)
TOP1 = Count("top-1", lambda _, stats: stats.top1_agreement, units.share, is_cost=False)
MEAN = Count("mean metric", lambda _, s: s.metric_mean, "{:.4g}".format, is_cost=False, share=1e-5)
WORST = Count("worst", lambda _, s: s.metric_worst, "{:.4g}".format, is_cost=False, share=1e-5)
LATENCY = Count("latency", lambda _, stats: stats.latency, units.duration, share=0.05, noise=2e-5)
LOAD = Count("load", lambda _, stats: stats.load_time, units.duration, share=0.25, noise=2e-3)
PEAK = Count("peak", lambda _, s: s.peak_memory_bytes, units.size, share=0.1, noise=2e6)
PLANNED = Count("planned", lambda _, s: s.planned_memory_bytes, units.size, share=0.01, noise=1e3)
SIZE = Count(
    "size", lambda r, s: (r.pte_bytes or 0) + s.data_bytes, units.size, share=0.01, noise=1e3
)
COUNTS = (SQNR, TOP1, MEAN, WORST, LATENCY, LOAD, PEAK, PLANNED, SIZE)


def unbeaten(results: Sequence[Result]) -> list[Result]:
    """Of the passes of each model that has several results."""
    found = []
    for result in filter(lambda result: result.result.passed, results):
        rivals = [other for other in results if other.case == result.case and other is not result]
        if rivals and not any(_beats(rival, result) for rival in rivals):
            found.append(result)
    return found


def rows(results: Sequence[Result]) -> list[list[str]]:
    """The titles, then a row for each result. No column is empty."""
    best = set(map(id, unbeaten(results)))
    body = [
        [r.case, r.column, MARK if id(r) in best else "", verdict(r), *(cell(c, r) for c in COUNTS)]
        for r in results
    ]
    titles = ["model", "flow", "best", "verdict", *(count.title for count in COUNTS)]
    columns = [column for column in zip(titles, *body, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]


def notes(results: Sequence[Result]) -> list[str]:
    found = []
    if unbeaten(results):
        found.append(f"{MARK} It passed, and no other flow beats it on every count.")
    if any(map(LATENCY.value, results)):
        found.append(
            "Times are this machine's, and not a phone's. Latency is a median, with its quartiles."
        )
    return found


def verdict(result: Result) -> str:
    if result.result.passed:
        return "weak pass" if result.weak else "pass"
    return "not judged" if result.result.skipped or result.broken else "FAIL"


def cell(count: Count, result: Result) -> str:
    if (value := count.value(result)) is None:
        return ""
    stats = result.model
    if count is LATENCY and stats and stats.latency_low and stats.latency_high:
        low, high = map(units.milliseconds, (stats.latency_low, stats.latency_high))
        return f"{count.shown(value)} ({low}-{high})"
    return count.shown(value)


def _beats(one: Result, other: Result) -> bool:
    """It is no worse on any count, and better on one. What was not measured may be worse."""
    if not one.result.passed or (one.weak and not other.weak):
        return False
    leads = [_lead(count, one, other) for count in COUNTS]
    return min(leads) >= 0 and max(leads) > 0


def _lead(count: Count, one: Result, other: Result) -> int:
    ours, theirs = count.value(one), count.value(other)
    if ours is None or theirs is None:
        return 0 if ours is theirs else -1
    if count is SQNR:
        ours, theirs = min(ours, EXACT_SQNR), min(theirs, EXACT_SQNR)
    if math.isclose(ours, theirs, rel_tol=count.share, abs_tol=count.noise):
        return 0
    if count is LATENCY and one.model and other.model and _overlap(one.model, other.model):
        return 0
    return 1 if (ours < theirs if count.is_cost else ours > theirs) else -1


def _overlap(*sides: ModelStats) -> bool:
    lows, highs = [s.latency_low or math.inf for s in sides], [s.latency_high or 0 for s in sides]
    return max(lows) <= min(highs)
