"""The check of `--soak`, for faults that take time or company to show."""

import contextlib
import gc
import itertools
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness.checks import reruns
from etconform.harness.checks.subject import Subject
from etconform.harness.execute import Ran, run_program
from etconform.harness.executors import race
from etconform.harness.executors.cpp_runner import CppRunner
from etconform.harness.failure import Failure
from etconform.harness.processors.placing import on_runner
from etconform.harness.result import Outcome, Stage
from etconform.harness.sources.made import Made
from etconform.harness.workers import memory

_LOADS, _CALLS, _TURNS, _INSTANCES = 200, 600, 20, 3
# Memory is measured in windows, after one in which caches fill. A large model's are cut short.
_WINDOWS, _SECONDS, _FEWEST = 4, 5.0, 3
# Growth counts from so many bytes for each load or call, and in each window.
_LEAK, _LEAST_GROWTH = 1024, 2**15


def check(subject: Subject) -> Sequence[Failure]:
    """It ends at its first finding, which it raises."""
    if subject.attempt.has_failed:
        return ()
    executor, facts = subject.runtime, subject.attempt.facts
    # The runner has a process for each load, in which nothing could pile up.
    runtime = executor.runtime if isinstance(executor, CppRunner) else executor
    subject = replace(subject, flow=replace(subject.flow, executor=runtime))
    with tempfile.TemporaryDirectory() as folder:
        others = list(_companions(subject, Path(folder)))
        with contextlib.closing(_calls(subject)) as calls:
            count = _repeated(
                "call", _CALLS, lambda: _hold(subject, next(calls), "on a later call"), subject
            )
        loads = _repeated("load", _LOADS, lambda: _load_once(subject), subject)
        for other in (subject, *others):
            _in_company(subject, other)
            _in_company(other, subject)
        threads = [subject] * _INSTANCES + others[:1]
        with subject.tracker.beside().stage(Stage.RUN):
            runner = on_runner(executor, facts.flow, facts.cpu)
            for at, call, outputs in race.changes(runner, [one.prepared for one in threads]):
                _hold(threads[at], (call, outputs), "on several threads")
    company = "beside other programs" if others else "beside another instance"
    subject.attempt.tried(f"soaked for {loads} loads and {count} calls, {company}, and on threads")
    return ()


def _companions(subject: Subject, folder: Path) -> Iterator[Subject]:
    """Each is held to what it gives alone, right or wrong."""
    # It imports torch, which a replay otherwise does without.
    from etconform.harness.sources import companions

    flow, model = subject.flow, subject.made.model
    if flow.export:
        partitioners = model and model.partitioners
        flow = replace(flow, export=None, partitioners=lambda: partitioners or ())
    for prepared in companions.written(flow, folder):
        other = replace(subject, made=Made.of(prepared), outputs={})
        alone = reruns.run(other, subject.runtime)
        other.outputs.update({n: o for n, o in alone.items() if not isinstance(o, Failure)})
        if len(other.outputs) == len(prepared.calls):
            yield other


def _repeated(what: str, most: int, step: Callable[[], None], subject: Subject) -> int:
    """Gives how many times it was done."""
    done, growths, before = 0, list[float](), memory.in_use()
    for _ in range(_WINDOWS):
        started, count = time.monotonic(), 0
        while count < most // _WINDOWS and (
            count < _FEWEST or time.monotonic() < started + _SECONDS
        ):
            step()
            count += 1
        gc.collect()
        now = memory.in_use()
        growth = max(new - old for new, old in zip(now, before, strict=True))
        growths.append(growth / count if growth >= _LEAST_GROWTH else 0)
        done, before = done + count, now
    if (least := min(growths[1:])) >= _LEAK:
        signature = f"memory keeps growing with each {what}"
        message = f"{signature}, by {least / 1024:.0f} kB, over {done} {what}s"
        where = (
            (Outcome.PTE_LOAD_FAIL, Stage.LOAD)
            if what == "load"
            else (Outcome.PTE_RUN_FAIL, Stage.RUN)
        )
        raise subject.attempt.failure(*where, message, signature)
    return done


def _load_once(subject: Subject) -> None:
    prepared = subject.prepared
    prepared = prepared if prepared.has_state else replace(prepared, calls=prepared.calls[:1])
    for ran in run_program(prepared, subject.runtime, subject.tracker.beside()):
        _hold(subject, ran, "on a later load")


def _calls(subject: Subject) -> Generator[Ran, None, None]:
    """Without end, on one load. With state, the calls have a reference only from a new one."""
    prepared = subject.prepared
    further = () if prepared.has_state else itertools.cycle(prepared.calls)
    while True:
        yield from run_program(prepared, subject.runtime, subject.tracker.beside(), further)


def _in_company(first: Subject, second: Subject) -> None:
    """They are called in turn. Then the first is destroyed, and the second lives on."""
    with contextlib.closing(_calls(second)) as later:
        with contextlib.closing(_calls(first)) as earlier:
            started = time.monotonic()
            for turn in range(_TURNS):
                _hold(first, next(earlier), "beside another program")
                _hold(second, next(later), "beside another program")
                if turn and time.monotonic() > started + _SECONDS:
                    break
        for ran in itertools.islice(later, _FEWEST):
            _hold(second, ran, "once another program is destroyed")


def _hold(subject: Subject, ran: Ran, when: str) -> None:
    for name, detail in reruns.gone_wrong(subject, [ran]):
        raise reruns.finding(subject, f"its output changes {when}", name, detail)
