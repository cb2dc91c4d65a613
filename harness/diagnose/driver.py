"""The driver of experiments. Each has a worker of its own, since any of them may crash.

A diagnosis is a generator. It yields a list of experiments, or of further diagnoses, which go on
side by side. It is sent what came of each, and returns its conclusion.
"""

import contextlib
import functools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from etconform.harness.case import AnyCase
from etconform.harness.checks import verdict
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.scheduling import deaths, host, scheduler
from etconform.harness.settings import Settings
from etconform.harness.tracker import Tracker
from etconform.harness.workers import pool
from etconform.harness.workers.isolation import Send
from etconform.harness.workers.pool import Finished, Job, Product, Task

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Run:
    """A case, down the one path. It gives an attempt on each processor."""

    case: AnyCase
    flow: Flow
    settings: Settings


@dataclass(frozen=True)
class Call:
    """Any other work that other people's code takes part in. It gives its value, or a `Failure`.

    Work that `holds_graphs` cannot be sent to a spawned worker, so with no fork it is done here.
    """

    work: Callable[[Tracker], Any]
    flow: Flow
    settings: Settings
    large: bool = False
    holds_graphs: bool = False


Diagnosis: TypeAlias = Generator[Sequence["Run | Call | Diagnosis[Any]"], list[Any], _Answer]


def results(case: AnyCase, flow: Flow, settings: Settings) -> Diagnosis[list[Result]]:
    """On each processor."""
    [attempts] = yield [Run(case, flow, settings)]
    return verdict.on_each(attempts)


def result(case: AnyCase, flow: Flow, settings: Settings) -> Diagnosis[Result]:
    """For settings with one processor. A fault of ours is raised."""
    [found] = yield from results(case, flow, settings)
    if found.internal_error:
        raise InternalError(found.internal_error)
    return found


def value(call: Call) -> Diagnosis[Any]:
    """Or the `Failure` that the work met. A fault of ours, or wrong use, is raised."""
    [found] = yield [call]
    if isinstance(found, UsageError):
        raise found
    if isinstance(found, Failure) and found.internal_error:
        raise InternalError(found.internal_error)
    return found


def drive(
    diagnosis: Diagnosis[_Answer], settings: Settings, alive: Callable[[], None] = lambda: None
) -> _Answer:
    """Takes one to its end, in a flow's process. `alive` is called after each experiment."""

    def whole() -> Task[None]:
        yield Product([(yield from task(diagnosis))])

    with contextlib.closing(pool.run(whole(), settings)) as products:
        for product in products:
            if product:
                answer: _Answer = product[0]
                return answer
            alive()
    raise InternalError("a diagnosis ended with no conclusion")


def task(step: "Run | Call | Diagnosis[Any]") -> Task[Any]:
    """For a pool that is running already."""
    if isinstance(step, Run):
        return (yield from scheduler.alone(step.case, step.flow, step.settings))
    if isinstance(step, Call):
        return (yield from _called(step))
    answers: Any = None
    while True:
        try:
            steps = step.send(answers)
        except StopIteration as end:
            return end.value
        answers = yield list(map(task, steps))


def _called(call: Call) -> Task[Any]:
    work = functools.partial(_work, call.work)
    if call.holds_graphs and call.settings.start_method != "fork":
        work((finished := Finished()).messages.append)
    else:
        finished = yield from host.run(Job(work, call.large), (), call.flow, call.settings)
    *_, last = Tracker.aside().attempt, *finished.messages
    if not isinstance(last, Attempt):
        return last[0]
    if finished.death:
        deaths.add(finished.death, finished.log, last)
    return last.failures[-1]


def _work(work: Callable[[Tracker], Any], send: Send | Callable[[Any], None]) -> None:
    """Sends each stage that it enters, and then the value in a list, or the failed attempt."""
    tracker = Tracker(Tracker.aside().attempt, send)
    with tracker.ending():
        try:
            send([work(tracker)])
        except UsageError as error:
            send([error])
    if tracker.attempt.failures:
        send(tracker.attempt)
