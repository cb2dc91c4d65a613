"""Runs what the cache holds, in a process that need not import ExecuTorch's compiler.

It gives only the results that need no diagnosis. The other cases take the usual way, and take
with them whatever was seen to go wrong here.
"""

from collections.abc import Sequence
from dataclasses import replace

from etconform.harness.cache.entries import Cache
from etconform.harness.case import AnyCase, NamedCase, StoredCase
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Kind
from etconform.harness.flow import Flow
from etconform.harness.result import Result, Stage
from etconform.harness.running import results
from etconform.harness.running.results import Done
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.sources.stored import replaying
from etconform.harness.workers.isolation import Send

_OF_A_DIAGNOSIS = (
    "blame",
    "faults",
    "fault_notes",
    "faults_split_from",
    "faults_sought",
    "segments",
    "error",
    "log",
)


def serve(cases: Sequence[AnyCase], settings: Settings, flow: Flow, send: Send) -> None:
    """A case that is sent with no results is not done."""
    cache = Cache(flow, settings)
    found = [
        (position, case, stored)
        for position, case in enumerate(cases)
        if isinstance(case, NamedCase) and cache.takes(case)
        if isinstance(stored := cache.find(case), StoredCase)
    ]
    if not found:
        return
    with host.flows_own_code():
        flow.prepare()
    flow, programs = replaying(flow), [stored for *_, stored in found]
    host.start(flow, settings, programs)
    for done in results.of(programs, flow, settings, send):
        position, case, _ = found[done.position]
        earlier = cache.remembered(case)
        settled = [_settled(result, earlier) for result in done.results]
        if all(settled) and not any(_has(attempt, Kind.STALE) for attempt in done.attempts):
            send(Done(position, (), list(filter(None, settled))))
        else:
            # A case may load the kernels that its program needs, and it was not built here.
            seen = [a for a in done.attempts if a.has_failed and not _has(a, Kind.NO_KERNEL)]
            # What lowering gave is no evidence: it will be lowered again.
            send(Done(position, seen if programs[done.position].folder else (), []))
        if all(r.result.passed for r in done.results) and not all(r.result.passed for r in earlier):
            cache.remember(case, done.results)


def _has(attempt: Attempt, kind: Kind) -> bool:
    return any(failure.kind == kind for failure in attempt.failures)


def _settled(new: Result, earlier: Sequence[Result]) -> Result | None:
    if new.result.passed or new.flaky or new.company:
        return new
    place = new.cpu, new.executor, new.artifact
    steady = (old for old in earlier if not (old.flaky or old.company))
    old = next((old for old in steady if (old.cpu, old.executor, old.artifact) == place), None)
    if not old or new.broken:
        return None
    if _how_it_fails(old) == _how_it_fails(new):
        return replace(new, **{name: getattr(old, name) for name in _OF_A_DIAGNOSIS})
    # This very program passed, so the cause is in the runtime, and is new.
    is_new = old.result.passed and new.result.failed and new.stage in (Stage.RUN, Stage.COMPARE)
    return new if is_new else None


def _how_it_fails(result: Result) -> object:
    errors = [(output.error_max, output.error_mae) for output in result.outputs]
    return result.kind_of_failure, result.check, result.all_sets, result.failing_snrs, errors
