"""Times a model on a second load, and holds what that gives to the first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.execute import run_program
from etconform.harness.executor import Executor, PythonRuntime
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.result import Stage
from etconform.harness.tracker import Tracker
from etconform.harness.workers import memory, quiet

_LEAST_CALLS, _MOST_CALLS = 3, 15
# It goes on for the first if it has not made the most calls, and for the second if not the least.
_SECONDS, _MOST_SECONDS = 0.3, 4.0


def check(subject: Subject) -> Iterator[Failure]:
    """Time and memory are measured on ExecuTorch's own runtime alone."""
    prepared, stats, executor = subject.prepared, subject.attempt.facts.model, subject.executor
    if not (stats and isinstance(executor, PythonRuntime)):
        return
    if len(subject.outputs) < len(prepared.calls):
        return
    main = next((call for call in prepared.calls if call.method == "forward"), prepared.calls[0])
    clock, times = subject.tracker.for_timing(), list[float]()
    with quiet.alone():
        growth = memory.watch_growth()
        for found in repeated(subject, main, executor, clock):
            if isinstance(found, Failure):
                yield found
                return
            stats.peak_memory_bytes = stats.peak_memory_bytes if times else growth()
            times.append(found[1])
    # The first call touches the weights and the planned memory for the first time.
    times = times[1:] or times
    low, stats.latency, high = map(float, np.quantile(times, (0.25, 0.5, 0.75)))
    stats.latency_low, stats.latency_high = (low, high) if times[1:] else (None, None)
    stats.timed_calls, stats.load_time = len(times), clock.facts.times[Stage.LOAD]


def repeated(
    subject: Subject, like: PreparedCall, executor: Executor, clock: Tracker
) -> Iterator[tuple[int, float] | Failure]:
    """On a new load: the number and the seconds of each call like this one, until one is wrong."""
    prepared, count, spent, warm = subject.prepared, 0, 0.0, 0.0
    calls = replace(prepared, calls=[like])
    further: Sequence[PreparedCall] = [like] * _MOST_CALLS
    if _keeps_state(prepared):
        # Only these calls, in this order, have a reference. Others might overflow a cache.
        last = max(at for at, call in enumerate(prepared.calls) if _is_like(call, like))
        calls, further = replace(prepared, calls=prepared.calls[: last + 1]), ()
    for number, (call, outputs) in enumerate(run_program(calls, executor, clock, further)):
        for name, detail in reruns.gone_wrong(subject, [(call, outputs)]):
            yield reruns.finding(subject, reruns.VARIES, name, detail)
            return
        spent += (seconds := clock.facts.times.pop(Stage.RUN))
        if _is_like(call, like):
            count += 1
            yield number, seconds
        # The first call is far slower if much memory is planned.
        warm += seconds if number else 0.0
        is_enough = count > _MOST_CALLS or (count > _LEAST_CALLS and warm > _SECONDS)
        if is_enough or (count and spent > _MOST_SECONDS):
            return


def _keeps_state(prepared: Prepared) -> bool:
    """A finished program does not say. It has poisoned copies if its model writes a buffer."""
    return prepared.has_state and bool(prepared.poisoned or not prepared.requirements.prebuilt)


def _is_like(call: PreparedCall, other: PreparedCall) -> bool:
    shapes = ([tuple(getattr(v, "shape", ())) for v in one.inputs] for one in (call, other))
    return call.method == other.method and next(shapes) == next(shapes)
