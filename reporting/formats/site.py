"""A static site: a page for each operator across flows, and one for each fault."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from etconform.reporting.analysis import support
from etconform.reporting.formats import html_report, pages
from etconform.reporting.results.merging import Merged


@dataclass(frozen=True)
class Catalogued:
    """A fault, with the backend whose folder holds it. Its reproducer fails on `flow`."""

    name: str
    summary: str
    advice: str
    releases: Sequence[str]
    fixed_in: str | None
    processors: Sequence[str]
    backend: str
    flow: str
    reproducer: str


def render(
    merged: Merged, catalogue: Sequence[Catalogued], runners: Mapping[str, str]
) -> Iterator[tuple[Path, str]]:
    """Each page's path and text. `runners` says what ran each flow."""
    by_operator, by_fault = defaultdict(list), defaultdict(list)
    for rule in support.rules(merged.results):
        by_operator[rule.operator].append(rule)
    for result in merged.results:
        for name in result.faults:
            by_fault[name].append(result)
    known = {entry.name for entry in catalogue}
    links = {operator: _path(operator) for operator in sorted(by_operator)}

    def page(template: str, title: str, **values: object) -> str:
        common = {"links": links, "runners": runners, "known": known, "listed": support.LISTED}
        return pages.render(f"site_{template}.html", title=title, **common, **values)

    yield Path("report.html"), html_report.render(merged)
    title = "What ExecuTorch's backends get right"
    yield Path("index.html"), page("index", title, catalogue=catalogue, origins=merged.origins())
    for operator, rules in by_operator.items():
        yield Path(links[operator]), page("operator", operator, rules=rules)
    for entry in catalogue:
        failures = by_fault[entry.name]
        symptoms = Counter(result.signature for result in failures).most_common()
        places = Counter((result.base_name, result.column) for result in failures)
        values = {"fault": entry, "symptoms": symptoms, "places": sorted(places.items())}
        yield Path(f"faults/{entry.name}.html"), page("fault", entry.name, **values)


def _path(operator: str) -> str:
    """A capital is spelt out, since `t` and `T` are one file on some systems."""
    name = re.sub(r"[^a-z0-9_.]", lambda found: f"-{ord(found[0]):x}", operator.replace("/", "."))
    return f"operators/{name}.html"
