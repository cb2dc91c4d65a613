"""What is measured of a whole model, beside its verdict."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.pipeline.execute import run_program
from etconform.harness.pipeline.prepare import Model
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import Prepared
from etconform.harness.result import ModelStats, Result, Stage
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Output
from etconform.harness.workers import memory

_TIMED_CALLS, _TIMED_SECONDS = 9, 1.0


def begin(result: Result) -> None:
    memory.reuse_large_blocks()
    result.model = ModelStats()


def measure(
    model: Model,
    prepared: Prepared,
    executor: Executor | None,
    outputs: Mapping[str, Sequence[Output]],
    tracker: Tracker,
) -> None:
    """Time and memory are measured on ExecuTorch's own runtime alone, once the model has passed."""
    stats = tracker.result.model
    assert stats
    _note_fidelity(stats, model, outputs)
    if isinstance(executor, PythonRuntime) and tracker.result.result.passed:
        tracker.progress(replace(tracker.result, stage=Stage.RUN), None)
        _note_cost(stats, prepared, executor, Tracker(replace(tracker.result, times={}), True))


def _note_fidelity(stats: ModelStats, model: Model, got: Mapping[str, Sequence[Output]]) -> None:
    firsts = [(own[0].values, model.eager[name][0].values) for name, own in got.items() if own]
    if not (pairs := [(a, b) for a, b in firsts if a.shape == b.shape]):
        return
    sides = zip(*pairs, strict=True)
    ours, wanted = (np.concatenate([a.ravel() for a in side]).astype(float) for side in sides)
    stats.sqnr = error_stats(ours, wanted).snr
    if (norms := np.linalg.norm(ours) * np.linalg.norm(wanted)) > 0:
        stats.cosine = float(ours @ wanted / norms)
    if model.built.gives_scores:
        same = [(a.argmax(-1) == b.argmax(-1)).ravel() for a, b in pairs]
        stats.top1_agreement = float(np.concatenate(same).mean())


def _note_cost(stats: ModelStats, prepared: Prepared, executor: Executor, clock: Tracker) -> None:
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
