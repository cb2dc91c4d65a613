"""The table of a comparison as one HTML page, with a plot of error along the graph."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from etconform.reporting import files
from etconform.reporting.formats.operator_table import Records, cell, columns

_WIDTH, _HEIGHT, _LEFT, _MARGIN = 960, 300, 60, 30
# The plot's range, in powers of ten. What lies beyond is drawn at its edge.
_LOWEST, _HIGHEST = -4, 8
_STYLE = """
body { font: 14px system-ui, sans-serif; margin: 2em; color: #222; background: #fff }
svg { max-width: 960px; width: 100% } svg text { font-size: 12px; fill: #555 }
line { stroke: #ddd } line.budget { stroke: #c62828; stroke-dasharray: 5 4 }
polyline { fill: none; stroke: #9ab } circle { fill: #1565c0 }
circle.diverges, circle.culprit { fill: #c62828 } circle.culprit { stroke: #222; stroke-width: 2 }
table { border-collapse: collapse } th { position: sticky; top: 0; background: #eee }
td, th { padding: 2px 8px; text-align: left; white-space: nowrap; border-bottom: 1px solid #eee }
tr.diverges { background: #fdecea } tr.culprit { background: #f9c6c2; font-weight: bold }
tr:target { outline: 2px solid #222 }
"""


def write(title: str, remarks: Sequence[str], records: Records, path: Path) -> None:
    shown = [name for name in columns(records) if any(cell(r.get(name)) for r in records)]
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{_text(title)}</title>',
        f"<style>{_STYLE}</style><h1>{_text(title)}</h1>",
        *(f"<p>{_text(remark)}</p>" for remark in remarks),
        "<h2>Error as a multiple of its budget, by operator</h2>",
        *_plot(records),
        "<table><tr><th>#" + "".join(f"<th>{_text(name)}" for name in shown),
        *(
            f'<tr id="row{number}" class="{_kind(record)}"><td>{number}'
            + "".join(f"<td>{_text(record.get(name))}" for name in shown)
            for number, record in enumerate(records)
        ),
        "</table></html>",
    ]
    files.write(path, "\n".join(parts) + "\n")


def _plot(records: Records) -> Iterator[str]:
    def height(power: float) -> float:
        share = (min(max(power, _LOWEST), _HIGHEST) - _LOWEST) / (_HIGHEST - _LOWEST)
        return round(_HEIGHT - _MARGIN - share * (_HEIGHT - 2 * _MARGIN), 1)

    used = {n: r["budget_used"] for n, r in enumerate(records) if r["budget_used"] is not None}
    step = (_WIDTH - _LEFT - _MARGIN) / max(1, max(used, default=0))
    points = {
        number: (round(_LEFT + number * step, 1), height(math.log10(max(share, 1e-300))))
        for number, share in used.items()
    }
    yield f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Error by operator">'
    for power in range(_LOWEST, _HIGHEST + 1, 2):
        y, label = height(power), f"1e{power}" if power else "budget"
        yield f'<line class="{label}" x1="{_LEFT}" x2="{_WIDTH - _MARGIN}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 10}" y="{y + 4}" text-anchor="end">{label}</text>'
    yield f'<polyline points="{" ".join(f"{x},{y}" for x, y in points.values())}"/>'
    for place, (number, (x, y)) in enumerate(points.items()):
        record = records[number]
        tip = _text(f"#{number} {record['operator']} {record['module']}: {used[number]:.3g}")
        circle = (
            f'<circle class="{_kind(record)}" cx="{x}" cy="{y}" r="{3 + 3 * record["culprit"]}">'
        )
        yield f'<a href="#row{number}">{circle}<title>{tip}</title></circle></a>'
        if not place % (len(points) // 20 + 1):
            yield f'<text x="{x}" y="{_HEIGHT - 10}" text-anchor="middle">{number}</text>'
    yield "</svg>"


def _kind(record: Mapping[str, Any]) -> str:
    return "culprit" if record["culprit"] else "diverges" if record["diverges"] else ""


def _text(value: Any) -> str:
    return escape(cell(value))
