"""The table of a comparison as one HTML page, with a plot of error along the graph."""

import math
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import Any

from etconform.reporting import files
from etconform.reporting.formats import pages
from etconform.reporting.formats.operator_table import Records, cell, columns, layer, line

Record = Mapping[str, Any]
Columns = Mapping[str, Callable[[Record], Any]]

# The plot's levels from the top: powers of ten, with a separate level for each extreme.
_LEVELS = ("infinite", "≥ 1e6", "1e4", "100", "budget", "0.01", "≤ 1e-4", "exact")
_HIGHEST, _LOWEST, _STEP = 6, -4, 2
_MAIN: Columns = {
    "operator": itemgetter("operator"),
    "where": lambda record: ", ".join(filter(None, (layer(record), line(record)))),
    "ran on": itemgetter("ran_on"),
    "error ÷ budget": itemgetter("budget_used"),
    "SQNR, dB": itemgetter("sqnr"),
    "largest difference": itemgetter("max_diff"),
    "quantizing, dB": itemgetter("quantization_sqnr"),
    "time, ms": itemgetter("time_ms"),
    "finding": lambda record: "; ".join(filter(None, (record["cause"], record["note"]))),
}
_IN_MAIN = (
    "module layer source ran_on budget_used sqnr max_diff quantization_sqnr time_ms cause note "
    "diverges culprit"
)


def write(title: str, remarks: Sequence[str], records: Records, path: Path) -> None:
    rest = {
        name: methodcaller("get", name) for name in columns(records) if name not in _IN_MAIN.split()
    }
    page = pages.render(
        "compare.html",
        title=title,
        remarks=remarks,
        chart=_chart(records),
        kinds=list(map(_kind, records)),
        operators=_filled(records, _MAIN),
        events=_filled(records, rest),
    )
    files.write(path, page)


def _filled(records: Records, wanted: Columns) -> dict[str, list[str]]:
    """The cells of each column that is not empty."""
    table = {"#": list(map(str, range(len(records))))}
    table |= {title: [cell(get(record)) for record in records] for title, get in wanted.items()}
    return {title: cells for title, cells in table.items() if any(cells)}


def _chart(records: Records) -> pages.Chart:
    points = [
        pages.Point(
            number,
            _level(share),
            tip=f"#{number} {record['operator']} {layer(record)}: {share:.3g}",
            kind=_kind(record),
            link=f"#row{number}",
            radius=7 if record["culprit"] else 4,
        )
        for number, record in enumerate(records)
        if (share := record["budget_used"]) is not None
    ]
    across = "operator, by its number in the table"
    return pages.Chart("error ÷ budget", across, _LEVELS, points, limit="budget")


def _level(share: float) -> float:
    if not math.isfinite(share):
        return 0
    if not share:
        return len(_LEVELS) - 1
    return 1 + (_HIGHEST - min(max(math.log10(share), _LOWEST), _HIGHEST)) / _STEP


def _kind(record: Record) -> str:
    if record["culprit"] or record["diverges"]:
        return "culprit" if record["culprit"] else "diverges"
    return "" if record["budget_used"] is None else "within"
