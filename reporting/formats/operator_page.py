"""The table of a comparison as one HTML page, with a plot of error along the graph."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import Any

from etconform.reporting import files
from etconform.reporting.formats.operator_table import Records, cell, columns, layer, line

Record = Mapping[str, Any]
Columns = Mapping[str, Callable[[Record], Any]]

_STYLES = [Path(__file__).with_name("page") / name for name in ("page.css", "compare.css")]
# The plot's levels from the top: powers of ten, with a level of its own for each extreme.
_LEVELS = ("infinite", "≥ 1e6", "1e4", "100", "budget", "0.01", "≤ 1e-4", "exact")
_HIGHEST, _LOWEST, _STEP = 6, -4, 2
_MOST_TICKS = 8
_KINDS = {
    "within": "within its budget",
    "diverges": "over its budget",
    "culprit": "the first culprit",
}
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
_MEANINGS = (
    "The budget is how far a value may lie from PyTorch's. SQNR is the ratio of signal to noise, "
    "where each 20 dB is one more correct digit. The largest difference is from the other flow."
)


def write(title: str, remarks: Sequence[str], records: Records, path: Path) -> None:
    rest = {
        name: methodcaller("get", name) for name in columns(records) if name not in _IN_MAIN.split()
    }
    style = "".join(own.read_text(encoding="utf-8") for own in _STYLES)
    legend = (f'<span class="tag {kind}">{text}</span>' for kind, text in _KINDS.items())
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{_text(title)}</title>',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{style}</style><main><h1>{_text(title)}</h1>",
        *(f"<p>{_text(remark)}</p>" for remark in remarks),
        "<h2>Error along the model</h2>",
        f'<p id="legend">{"".join(legend)}</p>',
        *_plot(records),
        f"<h2>Each operator</h2><p>{_MEANINGS}</p>",
        *_table(records, _MAIN, "row"),
        "<details><summary>The runtime's events</summary>",
        *_table(records, rest, "event"),
        "</details></main></html>",
    ]
    files.write(path, "\n".join(parts) + "\n")


def _table(records: Records, wanted: Columns, prefix: str) -> Iterator[str]:
    """It leaves out the columns that are empty."""
    rows = [{title: _text(get(record)) for title, get in wanted.items()} for record in records]
    titles = [title for title in wanted if any(row[title] for row in rows)]
    heads = "".join(f'<th scope="col">{_text(title)}' for title in ("#", *titles))
    yield f"<table><thead><tr>{heads}<tbody>"
    for number, (record, row) in enumerate(zip(records, rows, strict=True)):
        cells = {"#": str(number)} | {title: row[title] for title in titles}
        yield f'<tr id="{prefix}{number}" class="{_kind(record)}">'
        yield "".join(f'<td data-title="{_text(t)}">{text}</td>' for t, text in cells.items())
    yield "</table>"


def _plot(records: Records) -> Iterator[str]:
    """Places are in per cent, so that the labels keep their size at any width."""
    used = {n: r["budget_used"] for n, r in enumerate(records) if r["budget_used"] is not None}
    last = max([1, *used])
    yield '<b>error ÷ budget</b><div class="chart">'
    yield '<svg role="group" aria-label="Error by operator">'
    for level, label in enumerate(_LEVELS):
        y, kind = _share(level, len(_LEVELS) - 1), "limit" * (label == "budget")
        yield f'<line class="{kind}" x1="0" x2="100%" y1="{y}" y2="{y}"/>'
        yield f'<text x="-12" y="{y}" dy="4" text-anchor="end">{label}</text>'
    for number in range(0, last + 1, last // _MOST_TICKS + 1):
        x = _share(number, last)
        yield f'<text x="{x}" y="100%" dy="22" text-anchor="middle">{number}</text>'
    for number, share in used.items():
        record = records[number]
        tip = _text(f"#{number} {record['operator']} {layer(record)}: {share:.3g}")
        place = f'cx="{_share(number, last)}" cy="{_share(_level(share), len(_LEVELS) - 1)}"'
        # The table has the same, and is the way in by keyboard.
        yield f'<a href="#row{number}" tabindex="-1" aria-label="{tip}">'
        yield f'<circle class="{_kind(record)}" {place} r="{4 + 3 * record["culprit"]}">'
        yield f"<title>{tip}</title></circle></a>"
    yield '</svg></div><b class="across">operator, by its number in the table</b>'


def _level(share: float) -> float:
    if not math.isfinite(share):
        return 0
    if not share:
        return len(_LEVELS) - 1
    return 1 + (_HIGHEST - min(max(math.log10(share), _LOWEST), _HIGHEST)) / _STEP


def _share(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%"


def _kind(record: Record) -> str:
    if record["culprit"] or record["diverges"]:
        return "culprit" if record["culprit"] else "diverges"
    return "" if record["budget_used"] is None else "within"


def _text(value: Any) -> str:
    return escape(cell(value))
