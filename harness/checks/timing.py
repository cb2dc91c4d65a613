"""Times a model on a second load, and holds what that gives to the first."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.execute import run_program
from etconform.harness.executor import PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.result import Stage
from etconform.harness.workers import memory

_CALLS, _SECONDS = 9, 1.0


def check(subject: Subject) -> Iterator[Failure]:
    """Time and memory are measured on ExecuTorch's own runtime alone."""
    prepared, stats, executor = subject.prepared, subject.attempt.facts.model, subject.executor
    if not (stats and isinstance(executor, PythonRuntime)):
        return
    if len(subject.outputs) < len(prepared.calls):
        return
    repeated, clock = (
        replace(prepared, calls=[prepared.calls[0]] * _CALLS),
        subject.tracker.beside(),
    )
    growth, times = memory.watch_growth(), list[float]()
    for call, outputs in run_program(repeated, executor, clock):
        if not times:
            stats.peak_memory_bytes = growth()
        # With state, only the first of these calls has a reference.
        if isinstance(outputs, Failure) or not (times and prepared.has_state):
            for name, detail in reruns.gone_wrong(subject, [(call, outputs)]):
                yield reruns.finding(subject, reruns.VARIES, name, detail)
                return
        times.append(clock.facts.times.pop(Stage.RUN))
        stats.latency = statistics.median(times)
        if sum(times) > _SECONDS:
            return
