"""The cases that end otherwise on one processor, count of threads or runtime than on another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from etconform.harness.cpu import NATIVE
from etconform.harness.result import NOT_RUN, Result
from etconform.reporting.report import printable

_MOST_LINES = 40


def rows(results: Iterable[Result]) -> list[list[str]]:
    """The titles, then a row for each such case. Without one, nothing."""
    by_case = defaultdict(list)
    for result in results:
        by_case[result.case, result.flow].append(result)
    found = [[*key, text] for key, runs in sorted(by_case.items()) if (text := _outcomes(runs))]
    return [["case", "flow", "outcomes"], *found] if found else []


def lines(found: Sequence[Sequence[str]]) -> Iterator[str]:
    """Of rows with no titles."""
    if found:
        yield f"\nProcessors, threads or runtimes disagree on {len(found)} of the cases:"
    yield from (printable(f"  {'  '.join(row)}") for row in found[:_MOST_LINES])
    if rest := found[_MOST_LINES:]:
        yield f"  ... and {len(rest)} more, which `report --html` shows."


def _outcomes(results: Sequence[Result]) -> str:
    """Empty if they agree. An input set that one of them did not run is no difference."""
    unrun = {name for r in results for name, o in r.all_sets.items() if o == NOT_RUN}
    if len({(r.result, frozenset(r.failing_sets.keys() - unrun)) for r in results}) < 2:
        return ""
    places = defaultdict(list)
    for result in results:
        sets = f" ({' '.join(result.failing_sets)})" if result.failing_sets else ""
        places[result.result.name + sets].append(str(result.cpu) or NATIVE)
    return "; ".join(f"{outcome} on {' and '.join(cpus)}" for outcome, cpus in places.items())
