"""From a case's evidence to its results: a failure is tried again, blamed, and explained."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

from etconform.harness.case import AnyCase, NamedCase, StoredCase
from etconform.harness.checks import verdict
from etconform.harness.diagnose import blame, known_faults
from etconform.harness.diagnose.driver import Diagnosis, Run
from etconform.harness.errors import InternalError
from etconform.harness.evidence import Attempt
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.settings import Settings


def result(case: NamedCase, flow: Flow, settings: Settings) -> Diagnosis[Result]:
    """Of a case that is run for it, on one processor."""
    [attempts] = yield [Run(case, flow, settings)]
    attempts = [*attempts, *(yield from retried(case, flow, settings, attempts))]
    [found] = yield from diagnosed(case, flow, settings, attempts)
    return found


def diagnosed(
    case: AnyCase, flow: Flow, settings: Settings, attempts: Sequence[Attempt]
) -> Diagnosis[list[Result]]:
    results = sorted(verdict.on_each(attempts), key=lambda one: settings.cpus.index(one.cpu))
    failures = [one for one in results if one.result.failed and not one.broken]
    # Any experiment might seem to put right what passes by itself.
    steady = [one for one in failures if not (one.flaky or one.company)]
    if isinstance(case, StoredCase):
        for failure in steady:
            _as_before(failure, case.before)
    elif settings.blame:
        try:
            yield from _investigated(case, flow.for_case(case.id), settings, steady)
        except InternalError as error:
            for failure in steady:
                failure.internal_error = str(error)
    return results


def retried(
    case: AnyCase, flow: Flow, settings: Settings, attempts: Sequence[Attempt]
) -> Diagnosis[list[Attempt]]:
    """More evidence, where a failure is new and has been seen only once."""
    cpus = [attempt.facts.cpu for attempt in attempts]
    new = [
        attempt.facts.cpu
        for attempt in attempts
        if attempt.facts.cpu in case.retried_on and cpus.count(attempt.facts.cpu) == 1
        if attempt.has_failed and not any(failure.broken for failure in attempt.failures)
    ]
    if not new:
        return []
    [again] = yield [Run(case, flow, replace(settings, artifact_dir=None).on(new))]
    return list(again)


def _investigated(
    case: NamedCase, flow: Flow, settings: Settings, failures: Sequence[Result]
) -> Diagnosis[None]:
    """The processors that failed alike share each experiment."""
    for alike in _groups(failures, lambda one: None):
        if case.given.pte:
            yield from blame.place_for_program(case, flow, settings, alike)
            continue
        yield from blame.place(case, flow, settings, alike)
    if settings.faults and not case.given.pte:
        for alike in _groups(
            failures, lambda one: tuple(f.name for f in known_faults.suspects_of(one, flow))
        ):
            yield from known_faults.explain(case, flow, settings, alike)


def _groups(
    failures: Sequence[Result], also: Callable[[Result], Hashable]
) -> Iterator[list[Result]]:
    alike: dict[Hashable, list[Result]] = {}
    for one in failures:
        alike.setdefault((one.kind_of_failure, *one.failing_sets, also(one)), []).append(one)
    return iter(alike.values())


def _as_before(failure: Result, before: Result) -> None:
    """A diagnosis needs the graph, so a failure that was there when it was stored keeps its own."""
    if failure.kind_of_failure == before.kind_of_failure:
        failure.blame = before.blame
        if failure.failing_sets == before.failing_sets:
            failure.faults, failure.fault_notes = before.faults, before.fault_notes
            failure.faults_split_from = before.faults_split_from
