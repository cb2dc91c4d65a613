"""One page that holds everything, and works offline. Its script draws only what is in view."""

import base64
import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etconform.harness.result import NOT_RUN, Result
from etconform.reporting.analysis import disagreements, model_table, support
from etconform.reporting.analysis.summary import headline
from etconform.reporting.analysis.support import Support
from etconform.reporting.report import printable
from etconform.reporting.results.merging import Merged

_PAGE = Path(__file__).with_name("page")
_LONGEST_TEXT = 4000


def render(merged: Merged) -> str:
    # Most texts repeat, so a row holds their places in one list.
    texts: dict[str, int] = {"": 0}

    def place(text: object) -> int:
        return texts.setdefault(str(text or ""), len(texts))

    rows = [[*map(place, _texts(result)), *_numbers(result)] for result in merged.results]
    data = {
        "headline": headline(merged),
        "gaps": merged.gaps,
        "notes": merged.notes,
        "origins": merged.origins(),
        "kinds": list(Support),
        "rows": rows,
        "texts": list(map(printable, texts)),
        "rules": [
            [printable(r.operator), printable(r.flow), r.support, printable(r.text), r.cases]
            for r in support.rules(merged.results)
        ],
        "disagreements": [list(map(printable, row)) for row in disagreements.rows(merged.results)],
        "models": model_table.rows(merged.results),
    }
    script, style, page = (
        (_PAGE / name).read_text(encoding="utf-8") for name in ("page.js", "page.css", "page.html")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With no "<" in it, nothing in the data can end its element.
    inert = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return page.format(digest=digest, style=style, script=script, data=inert)


def _texts(result: Result) -> Iterator[object]:
    """In the order of `TEXT_FIELDS` in page.js."""
    yield from (result.base_name, result.case.removeprefix(result.base_name), result.column)
    yield from (result.params.get("dtype", "default"), Support.of(result), result.result.name)
    yield result.standing if result.unexpected else ""
    yield from (result.stage, result.blame, result.signature, " and ".join(result.faults))
    yield result.notable_executor
    yield _shortened(result.error)
    yield "\n".join(f"{name}: {value}" for name, value in _facts(result).items() if value)
    yield _shortened(result.log) if result.log.strip() not in result.error else ""
    worth_rerunning = not result.result.passed or result.unexpected
    yield from (result.rerun, result.shrink) if worth_rerunning else ("", "")


def _facts(result: Result) -> dict[str, Any]:
    def counted(operators: dict[str, int]) -> str:
        return ", ".join(f"{name} x{count}" for name, count in operators.items())

    return {
        **{f"known fault {name}": note for name, note in result.fault_notes.items()},
        "flaky": result.flaky and "it passed when it was tried again",
        "failing input sets": " ".join(result.failing_sets),
        "input sets not run": " ".join(n for n, o in result.input_sets.items() if o == NOT_RUN),
        "delegated": counted(result.delegated_ops),
        "undelegated": counted(result.undelegated_ops),
        "partitions": len(result.partitions),
        "wider bounds": "; ".join(f"{op} ({why})" for op, why in result.wider_bounds.items()),
        "platform": str(result.cpu) and result.platform,
        "features": " ".join(result.features),
        "baseline": result.baseline,
        "a fault of etconform's": _shortened(result.internal_error),
    }


def _numbers(result: Result) -> list[float | None]:
    """The share of its budget that it used, its seconds, and whether it is a weak pass."""
    used = [o.budget_used for o in result.outputs if o.budget_used is not None]
    return [_short(max(used)) if used else None, _short(sum(result.times.values())), +result.weak]


def _short(value: float) -> float:
    return float(f"{value:.3g}") if math.isfinite(value) and value < 1e30 else 1e30


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"
