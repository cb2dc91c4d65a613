"""Runs what the store holds, in a process that need not import ExecuTorch's compiler.

It gives only the results that need no diagnosis. The other cases take the usual way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from etconform.harness.cache.entries import Store
from etconform.harness.case import NamedCase, Source, StoredCase
from etconform.harness.flow import Flow
from etconform.harness.result import Result, Stage
from etconform.harness.scheduling import host, scheduler
from etconform.harness.settings import Settings
from etconform.harness.sources.stored import replaying
from etconform.harness.workers.isolation import Send


def serve(cases: Sequence[Source], settings: Settings, flow: Flow, send: Send) -> None:
    store = Store(flow, settings)
    found = [
        (position, case, stored)
        for position, case in enumerate(cases)
        if isinstance(case, NamedCase) and store.takes(case)
        if isinstance(stored := store.find(case), StoredCase)
    ]
    if not found:
        return
    with host.flows_own_code():
        flow.prepare()
    flow, programs = replaying(flow), [stored for *_, stored in found]
    host.start(flow, settings, programs)
    for index, results in scheduler.results_on_each(
        programs, flow, settings, lambda: send(None), send
    ):
        position, case, _ = found[index]
        earlier = store.remembered(case)
        settled = list(_settled(results, earlier))
        send((position, settled) if len(settled) == len(results) else None)
        if all(r.result.passed for r in results) and not all(r.result.passed for r in earlier):
            store.remember(case, results)


def _settled(results: Sequence[Result], earlier: Sequence[Result]) -> Iterator[Result]:
    by_place = {(old.cpu, old.executor, old.artifact): old for old in earlier if not old.flaky}
    for new in results:
        old = by_place.get((new.cpu, new.executor, new.artifact))
        if new.result.passed or new.flaky:
            yield new
        elif not old or new.broken:
            return
        elif _is_the_same_failure(old, new):
            names = ("blame", "faults", "fault_notes", "faults_sought", "segments", "error", "log")
            yield replace(new, **{name: getattr(old, name) for name in names})
        elif old.result.passed and new.result.failed and new.stage in (Stage.RUN, Stage.COMPARE):
            # This very program passed, so the cause is in the runtime, and is new.
            yield new


def _is_the_same_failure(old: Result, new: Result) -> bool:
    """An error has each wrong set's count and worst value. A segment's name may come before it."""
    alike = (old.kind_of_failure, old.input_sets) == (new.kind_of_failure, new.input_sets)
    return alike and old.error.endswith(new.error)
