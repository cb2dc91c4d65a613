"""Keeps spawned workers for further jobs, since each pays for its own imports."""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from etconform.harness.settings import Settings
from etconform.harness.workers import descendants, pickling, quiet
from etconform.harness.workers.isolation import Send, Work, Worker

# Its memory only grows, and counts against each case's limit.
_MOST_JOBS = 100


class Needs(enum.Enum):
    """The worker that a job will take."""

    NEW = enum.auto()
    # A failure may have spoilt the runtime in ways that we cannot see.
    WITHOUT_FAILURES = enum.auto()
    ANY = enum.auto()


class Idle:
    """A worker's last message of a job, if it can take another."""


@dataclass(frozen=True)
class Past:
    """The cases that a worker has run, and whether all its jobs went well."""

    cases: tuple[str, ...] = ()
    went_well: bool = True
    jobs: int = 0

    def then(self, cases: Sequence[str], went_well: bool) -> "Past":
        return Past((*self.cases, *cases), self.went_well and went_well, self.jobs + 1)


class Spares:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._idle = settings, list[tuple[Worker, Past]]()

    def start(self, work: Work, needs: Needs) -> tuple[Worker, Past]:
        """Work returns True if it has left its process fit for more."""
        # Those that only experiments can use go first.
        for worker, past in sorted(self._idle, key=lambda pair: pair[1].went_well):
            fits = needs == Needs.ANY or (needs == Needs.WITHOUT_FAILURES and past.went_well)
            if fits and worker.is_alive():
                self._idle.remove((worker, past))
                worker.tell(pickling.pickled(work))
                return worker, past
        settings, work = self._settings, functools.partial(_serve, work)
        seconds, most_bytes = settings.seconds, settings.memory_bytes
        return Worker(work, settings.start_method, timeout=seconds, memory_limit=most_bytes), Past()

    def keep(self, worker: Worker, past: Past) -> None:
        if past.jobs >= _MOST_JOBS:
            worker.stop()
            return
        self._idle.append((worker, past))
        if len(self._idle) > self._settings.jobs:
            self._idle.pop(0)[0].stop()

    def stop(self) -> None:
        while self._idle:
            self._idle.pop()[0].stop()


def _serve(work: Work, send: Send) -> None:
    quiet.ask_through(send.connection)
    # What a case has started must end with it, and only the worker's end sees to that.
    while work(send) is True and not descendants.any_of_ours():
        send(Idle())
        work = send.connection.recv()
