"""The totals that every rendering of merged results starts with."""

from collections import Counter
from collections.abc import Sequence

from etconform.harness.result import Result
from etconform.reporting.analysis.support import Support
from etconform.reporting.results.merging import Merged

_SCORES = list(Support)[::-1]


def headline(merged: Merged) -> str:
    outcomes = [result.result for result in merged.results]
    counts = [
        f"{sum(getattr(outcome, kind) for outcome in outcomes)} {kind}"
        for kind in ("passed", "failed", "skipped")
    ]
    gating = sum(result.unexpected for result in merged.results)
    ending = f"; {gating} not as expected" if gating else ""
    if merged.gaps:
        ending += "; INCOMPLETE"
    return f"{', '.join(counts)}, of {len(outcomes)}{ending}"


def scoreboard(merged: Merged) -> list[list[str]]:
    rows = [["flow", "results", *map(str, _SCORES), "not as expected"]]
    for flow, results in merged.by_flow().items():
        counts = Counter(map(Support.of, results))
        gating = sum(result.unexpected for result in results)
        numbers = [len(results), *(counts[kind] for kind in _SCORES), gating]
        rows.append([flow + _ran_on(results), *map(str, numbers)])
    return rows


def _ran_on(results: Sequence[Result]) -> str:
    executors = {name for result in results if (name := result.notable_executor)}
    return f" on {', '.join(sorted(executors))}" if executors else ""
