"""The search: keeps each smaller graph that still fails in the same way.

What is tried is the very file that would be handed over, through the ordinary pipeline.
"""

import contextlib
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import NamedCase
from etconform.harness.diagnose.culprits import Trials, is_rid_of
from etconform.harness.faults.choices import Operators
from etconform.harness.flow import Flow
from etconform.harness.graph import names
from etconform.harness.reducer import shrinks
from etconform.harness.reducer.case_source import CaseSource, render
from etconform.harness.reducer.editable_graph import EditableGraph, capture
from etconform.harness.result import Blame, Result
from etconform.harness.scheduling import scheduler
from etconform.harness.settings import Settings
from etconform.harness.sources import prepare
from etconform.harness.stages import export
from etconform.harness.tracker import Tracker


class Irreducible(Exception):
    """The failure does not survive being written as one graph."""


@dataclass(frozen=True)
class Found:
    """A graph that fails, its source, and how it fails."""

    editable: EditableGraph
    source: CaseSource
    result: Result


class Search:
    """Runs in a flow's process, which `host.start` has made ready."""

    def __init__(
        self,
        failure: Result,
        flow: Flow,
        settings: Settings,
        seconds: float,
        on_try: Callable[[], None],
    ) -> None:
        self.tried, self._on_try = 0, on_try
        self._failure, self._flow = failure, flow
        self._settings = replace(settings, blame=False)
        self._deadline = time.monotonic() + seconds
        self._seen: set[bytes] = set()
        self._trials = Trials(flow, settings, on_try)
        self._culprits: tuple[str, ...] = ()

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def start(self, named_case: NamedCase) -> Found:
        """The case as it is. It must have got past `export`."""
        if self._flow.export:
            raise Irreducible("its export() is for the whole model. Name a flow with -l")
        built = prepare.built(named_case, self._flow, self._settings, Tracker.aside())
        reached = [s for s in built.input_sets if s.name in self._failure.input_sets]
        failing = next((s for s in reached if s.name in self._failure.failing_sets), None)
        method = failing.method if failing else built.main_method
        calls = [s for s in reached if s.method == method]
        if failing:
            calls = calls[: [call.name for call in calls].index(failing.name) + 1]
        program = export.export(built)[calls[0].method].program
        try:
            editable = capture(program, calls)
            source = render(editable)
        except Exception as error:
            raise Irreducible(f"{type(error).__name__}: {error}") from error
        [result] = self._run([source])
        # A message may quote names that the graph no longer has.
        if (result.result, result.stage) == (self._failure.result, self._failure.stage):
            self._failure = replace(self._failure, signature=result.signature)
        if not self._fails_alike(result):
            detail = result.error.partition("\n")[0]
            raise Irreducible(f"its exported graph gives {result.result.name} instead. {detail}")
        if self._failure.blame == Blame.BACKEND and editable.steps[1:]:
            with _as_cases([source]) as [case]:
                suspects = names.computing(result.delegated_ops)
                self._culprits = tuple(self._trials.culprits(case, result, suspects))
        return Found(editable, source, result)

    def shrink(self, best: Found, *, tensors: bool = True) -> Iterator[Found]:
        """Each improvement, until there is none or the time is up."""
        kinds: list[Callable[[EditableGraph], list[shrinks.Shrink]]] = [shrinks.of_graph]
        kinds += [shrinks.of_tensors] if tensors else []
        before = None
        while best is not before:
            before = best
            for kind in kinds:
                for shrink in kind(best.editable):
                    position = 0
                    while hit := self._first_failing(best, shrink, position):
                        position, best = hit
                        yield best

    def _first_failing(
        self, best: Found, shrink: shrinks.Shrink, start: int
    ) -> tuple[int, Found] | None:
        """The first in order, so that the number of workers does not change the outcome."""
        candidates = self._candidates(best, shrink, start)
        while batch := list(itertools.islice(candidates, self._settings.jobs)):
            results = self._run([source for _, _, source in batch])
            for (position, editable, source), result in zip(batch, results, strict=True):
                self._seen.add(source.digest)
                if self._fails_alike(result) and self._has_the_same_cause(source, result):
                    return position, Found(editable, source, result)
        return None

    def _candidates(
        self, best: Found, shrink: shrinks.Shrink, start: int
    ) -> Iterator[tuple[int, EditableGraph, CaseSource]]:
        records = best.editable.evaluate()
        finite = _all_finite(records)
        for position, editable in enumerate(shrink(best.editable, records)):
            if self.out_of_time:
                return
            if position < start or not editable.outputs:
                continue
            try:
                # A new NaN would soon find some other fault.
                if not _all_finite(editable.evaluate()) and finite:
                    continue
            except Exception:
                continue
            source = render(editable)
            if source != best.source and source.digest not in self._seen:
                yield position, editable, source

    def _run(self, sources: Sequence[CaseSource]) -> list[Result]:
        self.tried += len(sources)
        self._on_try()
        with _as_cases(sources) as named_cases:
            results = dict(scheduler.results(named_cases, self._flow, self._settings))
        return [results[index] for index in range(len(sources))]

    def _has_the_same_cause(self, source: CaseSource, result: Result) -> bool:
        """All wrong outputs look alike, so what cured the first must cure this one too."""
        if not self._culprits or set(names.computing(result.delegated_ops)) <= set(self._culprits):
            return True
        with _as_cases([source]) as [case]:
            return is_rid_of(result, *self._trials.run([(case, Operators(self._culprits))]))

    def _fails_alike(self, result: Result) -> bool:
        failure = self._failure
        if failure.blame == Blame.BACKEND and failure.partitions and not result.partitions:
            return False
        return result.kind_of_failure == failure.kind_of_failure


@contextlib.contextmanager
def _as_cases(sources: Sequence[CaseSource]) -> Iterator[list[NamedCase]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"candidate{index}.py") for index in range(len(sources))]
        for source, path in zip(sources, paths, strict=True):
            source.save(path)
        yield [CaseFile(path).named_case() for path in paths]


def _all_finite(records: shrinks.Records) -> bool:
    values = (value for record in records for value in record.values())
    return all(value.isfinite().all() for value in values if isinstance(value, torch.Tensor))
