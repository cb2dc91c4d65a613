"""The pool: runs jobs in workers, a few at a time. It knows nothing of what a job is."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Death, Work, Worker, wait_for_any

_Product = TypeVar("_Product")


@dataclass
class Finished:
    """All that a worker sent, how it died if it did, and the end of its log."""

    messages: list[Any] = field(default_factory=list)
    death: Death | None = None
    log: str = ""


@dataclass(frozen=True)
class Job(Generic[_Product]):
    """`then` runs in the pool's process. It gives products, and further jobs, which go first.

    Fewer `large` jobs run at once. `watch` is shown each message as it arrives. A job of
    `many_cases` has its timeout anew with each message.
    """

    work: Work
    then: Callable[[Finished], Iterable["_Product | Job[_Product]"]]
    large: bool = False
    watch: Callable[[Any], None] = lambda message: None
    many_cases: bool = False


def run(jobs: Iterable[Job[_Product]], settings: Settings) -> Generator[_Product, None, None]:
    """The products, as they come. Closing the iterator stops every worker."""
    waiting, running = deque(jobs), dict[Worker, tuple[Job[_Product], Finished]]()

    def has_room(job: Job[_Product]) -> bool:
        large = sum(other.large for other, _ in running.values())
        return len(running) < settings.jobs and not (job.large and large >= settings.model_jobs)

    try:
        while waiting or running:
            while waiting and has_room(waiting[0]):
                job = waiting.popleft()
                running[_start(job.work, settings)] = job, Finished()
            wait_for_any(running)
            for worker, (job, finished) in list(running.items()):
                for message in worker.messages():
                    finished.messages.append(message)
                    job.watch(message)
                    if job.many_cases:
                        worker.renew()
                if worker.done:
                    del running[worker]
                    finished.death, finished.log = worker.death, worker.log
                    for product in job.then(finished):
                        if isinstance(product, Job):
                            waiting.appendleft(product)
                        else:
                            yield product
    finally:
        for worker in running:
            worker.stop()


def _start(work: Work, settings: Settings) -> Worker:
    timeout, memory_limit = settings.timeout, settings.memory_limit
    return Worker(work, settings.start_method, timeout=timeout, memory_limit=memory_limit)
