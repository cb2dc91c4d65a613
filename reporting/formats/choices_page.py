"""The table of `check` as one HTML page, with plots of quality against each cost."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from etconform.harness.result import Result
from etconform.reporting import files
from etconform.reporting.analysis import choices
from etconform.reporting.analysis.choices import Count
from etconform.reporting.formats import model_summary, pages
from etconform.reporting.report import Report, cut_short

_STEPS = 4


class ChoicesPage(Report):
    """It is written once the run has ended, since a mark depends on every result."""

    def __init__(self, path: Path) -> None:
        self._path, self._by_case = path, dict[str, list[Result]]()

    def add(self, result: Result) -> None:
        self._by_case.setdefault(result.case, []).append(result)

    def close(self, unfinished: int) -> None:
        every = [result for results in self._by_case.values() for result in results]
        notes = [cut_short(unfinished)] if unfinished else []
        models = [_model(name, results) for name, results in sorted(self._by_case.items())]
        page = pages.render(
            "choices.html", title="What to ship", notes=notes + choices.notes(every), models=models
        )
        files.write(self._path, page)


def _model(name: str, results: Sequence[Result]) -> dict[str, object]:
    numbers = ["#", *range(1, len(results) + 1)]
    rows = [[n, *row[1:]] for n, row in zip(numbers, choices.rows(results), strict=True)]
    has_metric = any(choices.WORST.value(result) is not None for result in results)
    quality = choices.WORST if has_metric else choices.SQNR
    costs = (choices.LATENCY, choices.SIZE, choices.PEAK)
    charts = [chart for cost in costs for chart in _chart(results, quality, cost)]
    remarks = [
        f"{result.column}: {text}"
        for result in results
        for text in (*result.error.splitlines()[:1], *model_summary.warnings(result))
    ]
    return {"name": name, "rows": rows, "charts": charts, "remarks": remarks}


def _chart(results: Sequence[Result], quality: Count, cost: Count) -> Iterator[pages.Chart]:
    """Nothing, if no result has both."""
    known = {}
    for number, result in enumerate(results, start=1):
        x, y = cost.value(result), quality.value(result)
        if y is not None and quality is choices.SQNR:
            y = min(y, choices.EXACT_SQNR)
        if x and y is not None and math.isfinite(y):
            known[number] = result, x, y
    if not known:
        return
    _, xs, ys = zip(*known.values(), strict=True)
    top, height, width = max(ys), (max(ys) - min(ys)) or 1, max(xs)
    best = set(map(id, choices.unbeaten(results)))
    points = [
        pages.Point(
            x / width * _STEPS,
            (top - y) / height * _STEPS,
            f"{result.column}: {choices.cell(quality, result)}, {choices.cell(cost, result)}",
            _kind(result, id(result) in best or not results[1:]),
            radius=6,
            label=str(number),
        )
        for number, (result, x, y) in known.items()
    ]
    steps = [step / _STEPS for step in range(_STEPS + 1)]
    levels = [quality.shown(top - height * step) for step in steps]
    up = (
        f"SQNR, up to {choices.EXACT_SQNR:g} dB" if quality is choices.SQNR else "your worst metric"
    )
    across = "peak memory" if cost is choices.PEAK else cost.title
    yield pages.Chart(up, across, levels, points, marks=[cost.shown(width * s) for s in steps])


def _kind(result: Result, is_unbeaten: bool) -> str:
    if not result.result.passed:
        return "unfit"
    return "unbeaten" if is_unbeaten else "beaten"
