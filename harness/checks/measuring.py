"""What is measured of a whole model or a user's own, beside its verdict."""

import contextlib
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.case import NamedCase
from etconform.harness.execute import run_program
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, is_nothing
from etconform.harness.result import ModelStats, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output
from etconform.harness.workers import memory

_TIMED_CALLS, _TIMED_SECONDS = 9, 1.0


def lowering(
    case: NamedCase, settings: Settings, result: Result
) -> contextlib.AbstractContextManager[None]:
    """Starts the figures, if they are wanted, and is held while the case is prepared."""
    from etconform.harness.sources import refusals

    if case.whole_model:
        memory.reuse_large_blocks()
    if case.whole_model or settings.summarize:
        result.model = ModelStats()
    listens = settings.summarize and not settings.stock
    return refusals.noted_in(result) if listens else contextlib.nullcontext()


def note_run(
    prepared: Prepared,
    outputs: Mapping[str, Sequence[Output]],
    executor: Executor | None,
    tracker: Tracker,
    timed: bool,
) -> None:
    if tracker.result.model:
        _note_errors(tracker.result.model, prepared, outputs)
    if timed and tracker.result.result.passed:
        note_cost(prepared, executor, tracker)


def _note_errors(
    stats: ModelStats, prepared: Prepared, outputs: Mapping[str, Sequence[Output]]
) -> None:
    errors = [
        error_stats(got.values, wanted.values)
        for call in prepared.calls
        for got, wanted in zip(outputs.get(call.name, ()), call.expected, strict=False)
        if got.values.shape == wanted.values.shape
        and wanted.unordered_axis is None
        and not is_nothing([wanted])
    ]
    stats.error_max = max((e.error_max for e in errors if e.error_max is not None), default=None)
    stats.reference_sqnr = min((e.snr for e in errors if e.snr is not None), default=None)
    with np.errstate(all="ignore"):
        _note_fidelity(stats, prepared, outputs)


def note_cost(prepared: Prepared, executor: Executor | None, tracker: Tracker) -> None:
    """Time and memory are measured on ExecuTorch's own runtime alone."""
    assert tracker.result.model
    if isinstance(executor, PythonRuntime):
        tracker.progress(replace(tracker.result, stage=Stage.RUN), None)
        clock = Tracker(replace(tracker.result, times={}), True)
        _repeat(tracker.result.model, prepared, executor, clock)


def _note_fidelity(
    stats: ModelStats, prepared: Prepared, got: Mapping[str, Sequence[Output]]
) -> None:
    firsts = [
        (a.values, b.values)
        for call in prepared.calls
        for a, b in zip(got.get(call.name, ())[:1], call.unquantized or call.expected, strict=False)
        if not is_nothing([b])
    ]
    if not (pairs := [(a, b) for a, b in firsts if a.shape == b.shape]):
        return
    sides = zip(*pairs, strict=True)
    ours, wanted = (np.concatenate([a.ravel() for a in side]).astype(float) for side in sides)
    stats.sqnr = error_stats(ours, wanted).snr
    if 0 < (norms := np.linalg.norm(ours) * np.linalg.norm(wanted)) < np.inf:
        stats.cosine = float(ours @ wanted / norms)
    if prepared.requirements.gives_scores:
        same = [(a.argmax(-1) == b.argmax(-1)).ravel() for a, b in pairs]
        stats.top1_agreement = float(np.concatenate(same).mean())


def _repeat(stats: ModelStats, prepared: Prepared, executor: Executor, clock: Tracker) -> None:
    """Loads the program once more, and repeats its first call."""
    repeated = replace(prepared, calls=[prepared.calls[0]] * _TIMED_CALLS)
    growth, times = memory.watch_growth(), list[float]()
    for _, outputs in run_program(repeated, executor, clock):
        if isinstance(outputs, Failure):
            raise outputs
        if not times:
            stats.peak_memory_bytes = growth()
        times.append(clock.result.times.pop(Stage.RUN))
        stats.latency = statistics.median(times)
        if sum(times) > _TIMED_SECONDS:
            break
