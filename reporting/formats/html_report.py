"""One page that holds everything, and works offline. Its script draws only what is in view."""

import base64
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from etconform.harness.result import NOT_RUN, Result
from etconform.reporting.analysis import disagreements, model_table, priorities, support
from etconform.reporting.analysis.findings import explanation
from etconform.reporting.analysis.summary import headline
from etconform.reporting.analysis.support import Support
from etconform.reporting.formats import pages
from etconform.reporting.report import printable
from etconform.reporting.results.merging import Merged

_SCRIPTS = ("results", "search", "address", "parts", "cases", "operators", "figures", "page")
_LONGEST_TEXT = 4000


class _Places(dict[Any, int]):
    """Most values repeat, so a row holds their places in one list."""

    def __missing__(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


def render(merged: Merged) -> str:
    script = "".join((pages.FOLDER / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With no "<" in it, nothing in the data can end its element.
    data = json.dumps(_data(merged), separators=(",", ":")).replace("<", "\\u003c")
    title = "etconform report"
    return pages.render("report.html", title=title, digest=digest, script=script, data=data)


def _data(merged: Merged) -> dict[str, Any]:
    results, texts, endings = merged.results, _Places({"": 0}), _Places()
    rules, headings = support.rules(results), priorities.headings(results)
    rules_of, headings_of = defaultdict(list), defaultdict(list)
    for rule in rules:
        for result in rule.members:
            rules_of[id(result)].append(texts[rule.brief])
    for place, heading in enumerate(headings):
        for result in heading.members:
            headings_of[id(result)].append(place)

    def placed(values: Iterable[object]) -> list[int]:
        return [texts[str(value or "")] for value in values]

    def row(result: Result, dtype: str) -> list[Any]:
        lists = tuple(rules_of[id(result)]), tuple(headings_of[id(result)])
        ending = endings[(*placed([dtype, *_ending(result)]), *lists)]
        return [*placed(_unshared_texts(result)), ending, _used(result), _seconds(result)]

    return {
        "rows": list(map(row, results, support.dtypes(results))),
        "endings": list(endings),
        "texts": list(map(printable, texts)),
        "headings": _table([h.name, h.note, h.flow] for h in headings),
        "harms": list(priorities.Harm),
        "listed": support.LISTED,
        "headline": headline(merged),
        "explanation": explanation(results),
        "gated": any(result.standing for result in results),
        "gaps": list(map(printable, merged.gaps)),
        "notes": list(map(printable, [*merged.notes, *merged.origins()])),
        "kinds": list(Support),
        "disagreements": _table(disagreements.rows(results)),
        "models": _table(model_table.rows(results)),
        "language": _table(model_table.language_rows(results)),
    }


def _table(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [list(map(printable, row)) for row in rows]


def _unshared_texts(result: Result) -> list[object]:
    """In the order of `UNSHARED` in results.js."""
    facts = "\n".join(f"{name}: {value}" for name, value in _facts(result).items() if value)
    log = _shortened(result.log) if result.log.strip() not in result.error else ""
    worth_rerunning = not result.result.passed or result.unexpected
    commands = (result.rerun, result.shrink) if worth_rerunning else ("", "")
    name = result.base_name, result.case.removeprefix(result.base_name), result.column
    return [*name, _shortened(result.error), facts, log, *commands]


def _ending(result: Result) -> list[object]:
    """In the order of `SHARED` in results.js, after the dtype."""
    what = Support.of(result), support.answer(result), result.result.name
    how = result.standing if result.unexpected else "", result.stage, result.blame, result.signature
    harm = result.result.failed and priorities.Harm.of(result)
    return [*what, *how, result.notable_executor, harm]


def _facts(result: Result) -> dict[str, Any]:
    def counted(operators: dict[str, int]) -> str:
        return ", ".join(f"{name} x{count}" for name, count in operators.items())

    segments = result.segments
    return {
        **{f"known fault {name}": result.fault_notes.get(name, "yes") for name in result.faults},
        "warnings": "; ".join(result.warnings),
        "segments": segments and segments.count,
        "wrong segments": segments and "; ".join(map(str, segments.wrong)),
        "weak reason": segments and segments.doubt,
        "flaky": result.flaky and "it passed when it was tried again",
        "passes alone, and failed in the company of": ", ".join(result.company),
        "failing input sets": " ".join(result.failing_sets),
        "explored": result.explored,
        "input sets not run": " ".join(n for n, o in result.input_sets.items() if o == NOT_RUN),
        "delegated": counted(result.delegated_ops),
        "undelegated": counted(result.undelegated_ops),
        "partitions": result.delegated_ops and len(result.partitions),
        "wider bounds": "; ".join(f"{op} ({why})" for op, why in result.wider_bounds.items()),
        "platform": str(result.cpu) and result.platform,
        "features": " ".join(result.features),
        "baseline": result.baseline,
        "a fault of etconform's": _shortened(result.internal_error),
    }


def _used(result: Result) -> float | str | None:
    """The largest share of a budget that it used. JSON has no infinity, so that is a string."""
    used = [stats.budget_used for stats in (*result.outputs, result.segments) if stats]
    if not (shares := [share for share in used if share is not None]):
        return None
    if not all(map(math.isfinite, shares)):
        return "Infinity"
    # Rounding must not bring an error back within its budget.
    return max(float(f"{max(shares):.3g}"), 1.01 if max(shares) > 1 else 0.0)


def _seconds(result: Result) -> float:
    return float(f"{sum(result.times.values()):.3g}")


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"
