"""Chooses, orders and shares out cases by the results of earlier runs."""

import contextlib
import heapq
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness.case import AnyCase, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.plan import ReportPaths, Workload
from etconform.harness.result import Result
from etconform.reporting.results.runs import Run
from etconform.tools.driver import catalog, stored

# A flow's name and a case's id.
Key = tuple[str, str]
# What a case costs outside its stages.
_OVERHEAD_SECONDS = 0.05


@dataclass(frozen=True)
class Failures:
    """Those of a run, with its other differences from the baseline."""

    run: Run
    keys: set[Key]
    # Whether any of them failed only among others, which `keys` then has too.
    need_company: bool = False

    @classmethod
    def read(cls, path: Path) -> "Failures":
        run = stored.read(path, slim=True)
        failures = [r for r in run.results if r.result.failed or r.unexpected]
        keys = {(_key(r)[0], case) for r in failures for case in (r.case, *r.company)}
        return cls(run, keys, any(failure.company for failure in failures))

    def among(self, registered: Collection[str]) -> "Failures":
        """Any other flow is one that a file brought."""
        keys = {(f if f in registered else catalog.OF_FILES.name, case) for f, case in self.keys}
        return replace(self, keys=keys)

    @property
    def flows(self) -> list[str]:
        return sorted({flow for flow, _ in self.keys})

    @property
    def suites(self) -> list[str]:
        return sorted({case.partition("/")[0] for _, case in self.keys if "/" in case})


def failures_first(workloads: Sequence[Workload], reports: ReportPaths) -> list[Workload]:
    """By the report that this run is about to replace. Known failures follow the new ones."""
    urgency: dict[Key, int] = {}
    last = next((path for path in (reports.results, reports.csv) if path and path.is_file()), None)
    with contextlib.suppress(UsageError):
        for result in stored.read(last, slim=True).results if last else ():
            # One that fails only among others must stay among them.
            if (result.unexpected or result.result.failed) and not result.company:
                urgency[_key(result)] = 2 if result.unexpected else 1

    def delay(workload: Workload, case: AnyCase) -> int:
        return -urgency.get((getattr(workload.flow, "name", ""), case.id), 0)

    def ordered(workload: Workload) -> Workload:
        cases = (
            replace(c, likely_fails=True) if isinstance(c, NamedCase) and delay(workload, c) else c
            for c in workload.named_cases
        )
        return replace(workload, named_cases=sorted(cases, key=lambda case: delay(workload, case)))

    return sorted(
        map(ordered, workloads), key=lambda workload: delay(workload, workload.named_cases[0])
    )


def seconds(paths: Iterable[Path]) -> dict[Key, float]:
    """What each case took, on all its processors together."""
    latest = {(_key(r), r.cpu): r for path in paths for r in stored.read(path, slim=True).results}
    found: dict[Key, float] = defaultdict(float)
    for (key, _), result in latest.items():
        found[key] += sum(result.times.values()) + _OVERHEAD_SECONDS
    return dict(found)


def shards(keys: Sequence[Key], count: int, times: Mapping[Key, float]) -> dict[Key, int]:
    """Each case's shard, from 1. The longest goes to the shard that has least so far."""
    usual = statistics.median([times[key] for key in keys if key in times] or [1.0])
    loads, found = [(0.0, shard) for shard in range(1, min(count, len(keys)) + 1)], {}
    for key in sorted(keys, key=lambda key: -times.get(key, usual)):
        load, found[key] = loads[0]
        heapq.heapreplace(loads, (load + times.get(key, usual), found[key]))
    return found


def _key(result: Result) -> Key:
    """A CSV has the processor after the flow."""
    return result.flow.partition(" on ")[0], result.case
