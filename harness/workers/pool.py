"""The pool: runs jobs in workers, a few at a time. It knows nothing of what a job is."""

import contextlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Death, Work, Worker, wait_for_any
from etconform.harness.workers.quiet import Quiet, Renew
from etconform.harness.workers.spares import Idle, Needs, Past, Spares

_Value = TypeVar("_Value")


@dataclass
class Finished:
    """All that a worker sent, how it died if it did, and the end of its log.

    `company` has the cases that the worker had run before.
    """

    messages: list[Any] = field(default_factory=list)
    death: Death | None = None
    log: str = ""
    company: Sequence[str] = ()


@dataclass(frozen=True)
class Job:
    """Work for one worker.

    Fewer `large` jobs run at once. `watch` is shown each message as it arrives, and says whether
    the timeout starts anew. The rest is for a worker that is kept: `went_well` is given the
    job's messages, and `cases` names what it runs.
    """

    work: Work
    large: bool = False
    watch: Callable[[Any], object] = lambda message: False
    needs: Needs = Needs.ANY
    went_well: Callable[[list[Any]], bool] = lambda messages: False
    cases: Sequence[str] = ()


@dataclass(frozen=True)
class Product:
    value: Any


# Runs in the pool's process. It yields a job, and is sent how that finished. Or it yields a list
# of tasks, which go on side by side, and is sent what they return. Or it yields a product.
Task: TypeAlias = Generator["Job | list[Task[Any]] | Product", Any, _Value]


@dataclass
class _Running:
    """A task, with its place among those that its `parent` waits for."""

    task: Task[Any]
    parent: "_Running | None" = None
    place: int = 0
    returned: list[Any] = field(default_factory=list)
    awaited: int = 0


def run(task: Task[Any], settings: Settings) -> Generator[Any, None, None]:
    """The products, as they come, and None after each job. Closing it stops every worker."""
    waiting: deque[tuple[Job, _Running]] = deque()
    workers: dict[Worker, tuple[Job, _Running, Finished, Past]] = {}
    spares = Spares(settings)

    def has_room(job: Job) -> bool:
        large = sum(other.large for other, *_ in workers.values())
        return len(workers) < settings.jobs and not (job.large and large >= settings.model_jobs)

    def resume(running: _Running, value: Any) -> Iterator[Any]:
        jobs: list[tuple[Job, _Running]] = []
        yield from _advance(running, value, jobs)
        # What follows from a job goes first, so that few cases are open at once.
        waiting.extendleft(reversed(jobs))

    try:
        yield from resume(_Running(task), None)
        while waiting or workers:
            while waiting and has_room(waiting[0][0]):
                job, running = waiting.popleft()
                worker, past = spares.start(job.work, job.needs)
                workers[worker] = job, running, Finished(company=past.cases), past
            wait_for_any(workers)
            for worker, (job, running, finished, past) in list(workers.items()):
                if is_idle := _listen(worker, workers, job, finished):
                    worker.end_log()
                if is_idle or worker.done:
                    del workers[worker]
                    finished.death, finished.log = worker.death, worker.log
                    if not worker.done:
                        spares.keep(worker, past.then(job.cases, job.went_well(finished.messages)))
                    yield from resume(running, finished)
                    yield None
    finally:
        for worker in workers:
            worker.stop()
        spares.stop()


def _listen(worker: Worker, workers: Iterable[Worker], job: Job, finished: Finished) -> bool:
    """Takes what has arrived, and says whether the worker now waits for another job."""
    for message in _messages(worker, workers):
        if isinstance(message, Idle):
            return True
        if isinstance(message, Renew):
            worker.renew()
            continue
        finished.messages.append(message)
        if job.watch(message):
            worker.renew()
    return False


def _messages(worker: Worker, workers: Iterable[Worker]) -> Iterator[Any]:
    """Those that have arrived. While it wants quiet, the others are paused and it is waited for."""
    with contextlib.ExitStack() as pauses:
        is_alone = False
        while True:
            for message in worker.messages():
                if not isinstance(message, Quiet):
                    yield message
                elif is_alone := message == Quiet.WANTED:
                    for other in workers:
                        if other is not worker:
                            pauses.enter_context(other.paused())
                    worker.tell(b"", renew=False)
                else:
                    pauses.close()
            if worker.done or not is_alone:
                return
            wait_for_any([worker])


def _advance(running: _Running, value: Any, jobs: list[tuple[Job, _Running]]) -> Iterator[Any]:
    """Takes a task as far as it goes with no worker, and gives its products."""
    while True:
        try:
            step, value = running.task.send(value), None
        except StopIteration as end:
            if not (parent := running.parent):
                return
            parent.returned[running.place], parent.awaited = end.value, parent.awaited - 1
            if parent.awaited:
                return
            running, value = parent, parent.returned
            continue
        if isinstance(step, Job):
            jobs.append((step, running))
            return
        if isinstance(step, Product):
            yield step.value
        elif step:
            running.returned, running.awaited = [None] * len(step), len(step)
            for place, task in enumerate(step):
                yield from _advance(_Running(task, running, place), None, jobs)
            return
        else:
            value = []
