"""The one path from a case to its results: it is lowered once, and run on each processor."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from etconform.harness.bundle import artifact, stored_case
from etconform.harness.case import NamedCase, Source, StoredCase
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline import reruns, segment_verdict
from etconform.harness.pipeline.execute import execute
from etconform.harness.pipeline.tracker import Progress, Tracker
from etconform.harness.prepared import Prepared
from etconform.harness.processors.placing import placed
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.settings import Settings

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
            if isinstance(case, StoredCase):
                second_half = functools.partial(_replay, case, settings)
            else:
                second_half = _lower(case, flow, settings, Path(folder), first)
        for cpu in settings.cpus:
            tracker = Tracker(first.result.on(cpu), flow.delegates, progress)
            # What lowering took counts once.
            first.result.times = {}
            if second_half:
                with tracker.ending():
                    second_half(placed(flow, cpu).executor, tracker)
            yield tracker.result


def _replay(
    case: StoredCase, settings: Settings, executor: Executor | None, tracker: Tracker
) -> None:
    prepared = stored_case.read(case, tracker.result)
    outputs = execute(prepared, executor, tracker)
    segment_verdict.sharpen(prepared, outputs, executor, settings, tracker)
    reruns.check(prepared, outputs, executor, settings, tracker)


def _lower(
    case: NamedCase, flow: Flow, settings: Settings, folder: Path, first: Tracker
) -> _SecondHalf:
    # These import torch, which a replay does without.
    from etconform.harness.pipeline import cutting, fitting, measuring, prepare, summary

    with measuring.lowering(case, settings, first.result):
        prepared, model = prepare.prepare(case, flow, settings, folder, first)
    if settings.pte:
        prepared = fitting.fitted(prepared, first)
    if settings.summarize:
        prepared = summary.assess(prepared, model, flow, settings.min_sqnr, first.result)
    cutter = cutting.Cutter(prepared, model, flow, settings, folder)
    if settings.artifact_dir:
        network = cutter.network(flow.executor)
        _store(replace(prepared, network=network), settings.artifact_dir, first.result)

    def second_half(executor: Executor | None, tracker: Tracker) -> None:
        result = tracker.result
        with fitting.explaining(settings, model, executor, tracker):
            outputs = execute(prepared, executor, tracker)
        if result.model:
            measuring.note_errors(result.model, model, outputs)
        if case.whole_model:
            measuring.note_cost(prepared, executor, tracker)
        cutter.announce = functools.partial(tracker.announce, stage=Stage.SEGMENTS)
        network = cutter.around_failure(result) or cutter.network(executor)
        cut = replace(prepared, network=network)
        segment_verdict.sharpen(cut, outputs, executor, settings, tracker)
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
