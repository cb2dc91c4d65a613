"""Chooses, orders and shares out cases by the results of earlier runs."""

import contextlib
import heapq
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness.case import NamedCase, Source
from etconform.harness.errors import UsageError
from etconform.harness.plan import Batch, ReportPaths
from etconform.harness.result import Result
from etconform.reporting.results.runs import Run
from etconform.tools.driver import stored

# A flow's name and a case's id.
Key = tuple[str, str]
# What a case costs outside its stages.
_OVERHEAD_SECONDS = 0.05


@dataclass(frozen=True)
class Failures:
    """Those of a run, with its other differences from the baseline."""

    run: Run
    keys: set[Key]

    @classmethod
    def read(cls, path: Path) -> "Failures":
        run = stored.read(path, slim=True)
        return cls(run, {_key(r) for r in run.results if r.result.failed or r.unexpected})

    @property
    def flows(self) -> list[str]:
        return sorted({flow for flow, _ in self.keys})

    @property
    def suites(self) -> list[str]:
        return sorted({case.partition("/")[0] for _, case in self.keys if "/" in case})


def failures_first(batches: Sequence[Batch], reports: ReportPaths) -> list[Batch]:
    """By the report that this run is about to replace. Known failures follow the new ones."""
    urgency: dict[Key, int] = {}
    last = next((path for path in (reports.results, reports.csv) if path and path.is_file()), None)
    with contextlib.suppress(UsageError):
        for result in stored.read(last, slim=True).results if last else ():
            if own := result.unexpected * 2 or result.result.failed:
                urgency[_key(result)] = own

    def delay(batch: Batch, case: Source) -> int:
        return -urgency.get((getattr(batch.flow, "name", ""), case.id), 0)

    def ordered(batch: Batch) -> Batch:
        cases = (
            replace(c, likely_fails=True) if isinstance(c, NamedCase) and delay(batch, c) else c
            for c in batch.named_cases
        )
        return replace(batch, named_cases=sorted(cases, key=lambda case: delay(batch, case)))

    return sorted(map(ordered, batches), key=lambda batch: delay(batch, batch.named_cases[0]))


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
