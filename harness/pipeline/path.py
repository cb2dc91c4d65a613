"""The one path from a case to its results: it is lowered once, and run on each processor."""

import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from etconform.harness.bundle import artifact
from etconform.harness.cache.entries import Store
from etconform.harness.case import NamedCase, Source, StoredCase
from etconform.harness.checks import measuring, reruns, segments
from etconform.harness.execute import execute
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared
from etconform.harness.processors.placing import placed
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import stored
from etconform.harness.tracker import Progress, Tracker

# Runs and judges what the first half has made.
_SecondHalf = Callable[[Executor | None, Tracker], None]


def run_case(
    case: Source, flow: Flow, settings: Settings, progress: Progress = lambda result, name: None
) -> Result:
    """For settings with one processor."""
    [result] = run_on_each(case, flow, settings, progress)
    return result


def run_on_each(
    case: Source, flow: Flow, settings: Settings, progress: Progress
) -> Iterator[Result]:
    """Runs in this process, which a backend may kill: `progress` is told of each stage first."""
    flow = flow.for_case(case.id)
    unstarted = Result(case.id, flow.name, dict(case.params)).on(settings.cpus[0])
    first = Tracker(unstarted, flow.delegates, progress)
    second_half: _SecondHalf | None = None
    with tempfile.TemporaryDirectory() as folder:
        with first.ending():
            second_half = _first_half(case, flow, settings, Path(folder), first)
        for cpu in settings.cpus:
            tracker = Tracker(first.result.on(cpu), flow.delegates, progress)
            # What lowering took counts once.
            first.result.times = {}
            if second_half is not None:
                with tracker.ending():
                    second_half(placed(flow, cpu).executor, tracker)
            yield tracker.result


def _first_half(
    case: Source, flow: Flow, settings: Settings, folder: Path, first: Tracker
) -> _SecondHalf:
    if isinstance(case, StoredCase):
        return functools.partial(_replay, case, settings)
    if not (settings.cache and (store := Store(flow, settings)).takes(case)):
        return _lower(case, flow, settings, folder, first)
    if isinstance(found := store.find(case), str):
        first.result.cache_note = found
    elif found.folder:
        from etconform.harness.sources import prepare

        # A case may load the kernels that its program needs.
        prepare.built(case, flow, settings, first)
        if settings.artifact_dir:
            target = artifact.folder_of(settings.artifact_dir, first.result)
            shutil.copytree(found.folder, target, dirs_exist_ok=True)
        return functools.partial(_replay, found, settings)
    try:
        return _lower(case, flow, settings, folder, first, store)
    except Failure as failure:
        failure.end(first.result)
        if not first.result.broken:
            store.keep(case, None, first.result)
        raise


def _replay(
    case: StoredCase, settings: Settings, executor: Executor | None, tracker: Tracker
) -> None:
    prepared = stored.read(case, tracker.result)
    outputs = execute(prepared, executor, tracker)
    measuring.note_run(prepared, outputs, executor, tracker, timed=case.whole_model)
    segments.sharpen(prepared, outputs, executor, settings, tracker)
    reruns.check(prepared, outputs, executor, settings, tracker)


def _lower(
    case: NamedCase,
    flow: Flow,
    settings: Settings,
    folder: Path,
    first: Tracker,
    store: Store | None = None,
) -> _SecondHalf:
    # These import torch, which a replay does without.
    from etconform.harness.sources import cutting, finished, prepare, summary

    with measuring.lowering(case, settings, first.result):
        prepared, model = prepare.prepare(case, flow, settings, folder, first)
    if settings.pte:
        prepared = finished.fitted(prepared, first)
    if settings.summarize:
        prepared = summary.assess(prepared, model, flow, settings.min_sqnr, first.result)
    cutter = cutting.Cutter(prepared, model, flow, settings, folder)
    if store:
        store.keep(case, replace(prepared, network=cutter.network(flow.executor)), first.result)
    if settings.artifact_dir:
        network = cutter.network(flow.executor)
        _store(replace(prepared, network=network), settings.artifact_dir, first.result)

    def second_half(executor: Executor | None, tracker: Tracker) -> None:
        with finished.explaining(settings, model, executor, tracker):
            outputs = execute(prepared, executor, tracker)
        measuring.note_run(prepared, outputs, executor, tracker, timed=case.whole_model)
        cutter.announce = functools.partial(tracker.announce, stage=Stage.SEGMENTS)
        network = cutter.around_failure(tracker.result) or cutter.network(executor)
        cut = replace(prepared, network=network)
        segments.sharpen(cut, outputs, executor, settings, tracker)
        reruns.check(prepared, outputs, executor, settings, tracker)
        if case.then:
            case.then(model, prepared, executor, outputs, tracker)

    return second_half


def _store(prepared: Prepared, bundle: Path, result: Result) -> None:
    folder = artifact.folder_of(bundle, result)
    try:
        result.artifact = artifact.store(folder, prepared)
    except (OSError, TypeError) as error:
        message = f"cannot store {folder}: {error}"
        raise Failure(Outcome.UNKNOWN_FAIL, Stage.LOAD, None, message) from None
