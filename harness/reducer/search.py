"""The search: keeps each smaller graph that still fails in the same way.

What is tried is the very file that would be handed over, through the ordinary pipeline.
"""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import NamedCase
from etconform.harness.diagnose import culprits, driver, search
from etconform.harness.diagnose.driver import Diagnosis
from etconform.harness.flow import Flow
from etconform.harness.graph import names
from etconform.harness.reducer import shrinks
from etconform.harness.reducer.case_source import CaseSource, render
from etconform.harness.reducer.editable_graph import EditableGraph, capture
from etconform.harness.result import Blame, Result
from etconform.harness.settings import Settings
from etconform.harness.sources import building, exploring
from etconform.harness.stages import export
from etconform.harness.tracker import Tracker

_Candidate = tuple[int, EditableGraph, CaseSource]


class Irreducible(Exception):
    """The failure does not survive being written as one graph."""


@dataclass(frozen=True)
class Found:
    """A graph that fails, its source, and how it fails."""

    editable: EditableGraph
    source: CaseSource
    result: Result


class Search:
    """Its methods are diagnoses."""

    def __init__(self, failure: Result, flow: Flow, settings: Settings, seconds: float) -> None:
        self.tried = 0
        self._failure, self._flow, self._settings = failure, flow, settings.for_experiments()
        self._deadline = time.monotonic() + seconds
        self._seen: set[bytes] = set()
        self._culprits: list[str] = []

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def start(self, named_case: NamedCase) -> Diagnosis[Found]:
        """The case as it is. It must have got past `export`."""
        if self._flow.export:
            raise Irreducible("its export() is for the whole model. Name a flow with -l")
        built = building.built(named_case, self._flow, self._settings, Tracker.aside())
        built = exploring.for_experiments(built, self._flow)
        reached = [s for s in built.input_sets if s.name in self._failure.all_sets]
        failing = next((s for s in reached if s.name in self._failure.failing_sets), None)
        method = failing.method if failing else built.main_method
        calls = [s for s in reached if s.method == method]
        if failing:
            calls = calls[: [call.name for call in calls].index(failing.name) + 1]
        else:
            calls = [call for call in calls if call.name in self._failure.input_sets]
        program = export.export(built)[calls[0].method].program
        try:
            editable = capture(program, calls)
            source = render(editable)
        except Exception as error:
            raise Irreducible(f"{type(error).__name__}: {error}") from error
        result = yield from self._run(source)
        # A message may quote names that the graph no longer has.
        if (result.result, result.stage) == (self._failure.result, self._failure.stage):
            self._failure = replace(self._failure, signature=result.signature)
        if not self._fails_alike(result):
            detail = result.error.partition("\n")[0]
            raise Irreducible(f"its exported graph gives {result.result.name} instead. {detail}")
        if self._failure.blame == Blame.BACKEND and editable.steps[1:]:
            with _as_case(source) as case:
                suspects = names.computing(result.delegated_ops)
                how = self._flow, self._settings
                self._culprits = yield from culprits.among(suspects, result, case, *how)
        return Found(editable, source, result)

    def shrink(
        self,
        best: Found,
        *,
        tensors: bool = True,
        on_better: Callable[[Found], None] = lambda found: None,
    ) -> Diagnosis[Found]:
        """Until there is no improvement, or the time is up."""
        kinds: list[Callable[[EditableGraph], list[shrinks.Shrink]]] = [shrinks.of_graph]
        kinds += [shrinks.of_tensors] if tensors else []
        before = None
        while best is not before:
            before = best
            for kind in kinds:
                for shrink in kind(best.editable):
                    position = 0
                    while hit := (yield from self._first_failing(best, shrink, position)):
                        position, best = hit
                        on_better(best)
        return best

    def _first_failing(
        self, best: Found, shrink: shrinks.Shrink, start: int
    ) -> Diagnosis[tuple[int, Found] | None]:
        results: dict[int, Result] = {}

        def fails_alike(candidate: _Candidate) -> Diagnosis[bool]:
            position, _, source = candidate
            result = results[position] = yield from self._run(source)
            if self._fails_alike(result) and (yield from self._has_the_same_cause(source, result)):
                return True
            self._seen.add(source.digest)
            return False

        candidates = self._candidates(best, shrink, start)
        if not (hit := (yield from search.first(candidates, fails_alike, self._settings.jobs))):
            return None
        position, editable, source = hit
        self._seen.add(source.digest)
        return position, Found(editable, source, results[position])

    def _candidates(self, best: Found, shrink: shrinks.Shrink, start: int) -> Iterator[_Candidate]:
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

    def _run(self, source: CaseSource) -> Diagnosis[Result]:
        self.tried += 1
        with _as_case(source) as case:
            return (yield from driver.result(case, self._flow, self._settings))

    def _has_the_same_cause(self, source: CaseSource, result: Result) -> Diagnosis[bool]:
        """All wrong outputs look alike, so what rid the first of it must rid this one too."""
        if not self._culprits or set(names.computing(result.delegated_ops)) <= set(self._culprits):
            return True
        with _as_case(source) as case:
            how = self._flow, self._settings
            return (yield from culprits.is_rid_of(result, case, *how, self._culprits))

    def _fails_alike(self, result: Result) -> bool:
        failure = self._failure
        if failure.blame == Blame.BACKEND and failure.partitions and not result.partitions:
            return False
        return result.kind_of_failure == failure.kind_of_failure


@contextlib.contextmanager
def _as_case(source: CaseSource) -> Iterator[NamedCase]:
    with tempfile.TemporaryDirectory() as folder:
        source.save(path := Path(folder, "candidate.py"))
        yield CaseFile(path).named_case()


def _all_finite(records: shrinks.Records) -> bool:
    values = (value for record in records for value in record.values())
    return all(value.isfinite().all() for value in values if isinstance(value, torch.Tensor))
