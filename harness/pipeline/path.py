"""The one path from a case to its result."""

import tempfile
from dataclasses import replace
from pathlib import Path

from etconform.harness.bundle import artifact, stored_case
from etconform.harness.case import NamedCase, Source, StoredCase
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline import segment_verdict
from etconform.harness.pipeline.execute import execute
from etconform.harness.pipeline.tracker import Progress, Tracker
from etconform.harness.prepared import Prepared
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.settings import Settings


def run_case(
    case: Source, flow: Flow, settings: Settings, progress: Progress = lambda result, name: None
) -> Result:
    """Runs in this process, which a backend may kill: `progress` is told of each stage first."""
    flow = flow.for_case(case.id)
    tracker = Tracker(Result(case.id, flow.name, dict(case.params)), flow.delegates, progress)
    with tracker.ending(), tempfile.TemporaryDirectory() as folder:
        if isinstance(case, StoredCase):
            prepared = stored_case.read(case, tracker.result)
            outputs = execute(prepared, flow.executor, tracker)
            segment_verdict.sharpen(prepared, outputs, flow.executor, settings, tracker)
        else:
            _lower_and_execute(case, flow, settings, Path(folder), tracker)
    return tracker.result


def _lower_and_execute(
    case: NamedCase, flow: Flow, settings: Settings, folder: Path, tracker: Tracker
) -> None:
    # These import torch, which a replay does without.
    from etconform.harness.pipeline import cutting, fitting, measuring, prepare, summary

    with measuring.lowering(case, settings, tracker.result):
        prepared, model = prepare.prepare(case, flow, settings, folder, tracker)
    if settings.pte:
        prepared = fitting.fitted(prepared, tracker)
    if settings.summarize:
        prepared = summary.assess(prepared, model, flow, settings.min_sqnr, tracker.result)
    prepared = replace(prepared, network=cutting.network(prepared, model, flow, settings, folder))
    if settings.artifact_dir:
        _store(prepared, settings.artifact_dir, tracker.result)
    with fitting.explaining(settings, model, flow, tracker):
        outputs = execute(prepared, flow.executor, tracker)
    if tracker.result.model:
        measuring.note_errors(tracker.result.model, model, outputs)
    if case.whole_model:
        measuring.note_cost(prepared, flow.executor, tracker)
    if settings.segments and not settings.pte:
        around = cutting.around_failure(model, flow, folder, tracker.result)
        prepared = replace(prepared, network=around or prepared.network)
    segment_verdict.sharpen(prepared, outputs, flow.executor, settings, tracker)
    if case.then:
        case.then(model, prepared, flow.executor, outputs, tracker)


def _store(prepared: Prepared, bundle: Path, result: Result) -> None:
    folder = artifact.folder_of(bundle, result)
    try:
        result.artifact = artifact.store(folder, prepared)
    except (OSError, TypeError) as error:
        message = f"cannot store {folder}: {error}"
        raise Failure(Outcome.UNKNOWN_FAIL, Stage.LOAD, None, message) from None
