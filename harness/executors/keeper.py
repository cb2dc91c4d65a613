"""Keeps servers alive from one worker to the next, since a worker may have only one case.

The keeper is a process beside a flow's workers. It lends a server to one worker at a time.
"""

import atexit
import contextlib
import functools
import os
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe

import psutil

from etconform.harness.executor import Unreliable
from etconform.harness.executors.server import Launch, Reply, Server
from etconform.harness.workers import quiet

# Has the descriptor through which workers hand the keeper a connection.
_DOOR = "ETCONFORM_KEEPER"

START_SECONDS = 240

Ask = Callable[[str], Reply]
# By process, since a fork must not speak on its parent's.
_loans: dict[int, dict[Launch, Ask]] = defaultdict(dict)


@contextlib.contextmanager
def opened() -> Iterator[int]:
    """Gives the descriptor for `keep`. Workers that start meanwhile will borrow from it."""
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with ours, theirs:
        for end in (ours, theirs):
            end.set_inheritable(True)
        os.environ[_DOOR] = str(ours.fileno())
        try:
            yield theirs.fileno()
        finally:
            del os.environ[_DOOR]


def keep(door: int, most_servers: int, memory_limit: int) -> None:
    """It ends when it is killed, and its servers with it."""
    keeper = _Keeper(most_servers, memory_limit)
    with socket.socket(fileno=door) as knocks:
        while True:
            _, [descriptor], *_ = socket.recv_fds(knocks, 1, 1)
            threading.Thread(target=keeper.lend, args=[Connection(descriptor)], daemon=True).start()


def borrowed(launch: Launch) -> Ask:
    """This process's server, until it is given back. With no keeper, it starts one of its own."""
    loans = _loans[os.getpid()]
    if launch not in loans:
        if _DOOR in os.environ:
            loans[launch] = _Loan(launch)
        else:
            server = _started(launch, lambda: None)
            atexit.register(server.stop)
            loans[launch] = server.ask
    return loans[launch]


def is_borrowed(ask: Ask) -> bool:
    return ask in _loans[os.getpid()].values()


def give_back() -> None:
    """For a worker that lives on after its job."""
    for loan in _loans.pop(os.getpid(), {}).values():
        if isinstance(loan, _Loan):
            loan.connection.close()


class _Loan:
    def __init__(self, launch: Launch) -> None:
        self.connection, theirs = Pipe()
        with theirs, socket.socket(fileno=os.dup(int(os.environ[_DOOR]))) as door:
            socket.send_fds(door, [b"."], [theirs.fileno()])
        self.connection.send(launch)

    def __call__(self, request: str) -> Reply:
        try:
            self.connection.send(request)
            # None says that the server is starting, which is no part of a case's time.
            while (reply := self.connection.recv()) is None:
                quiet.renew_timeout()
        except (EOFError, OSError):
            raise Unreliable("the process that keeps the command alive has died") from None
        if not isinstance(reply, Reply):
            raise Unreliable(reply)
        return reply


class _Keeper:
    def __init__(self, most_servers: int, memory_limit: int) -> None:
        self._most_servers, self._memory_limit = most_servers, memory_limit
        self._idle: dict[Launch, list[Server]] = {}
        self._turns: dict[Launch, threading.Semaphore] = {}

    def lend(self, worker: Connection) -> None:
        with worker, contextlib.suppress(EOFError, OSError):
            launch = worker.recv()
            # A device may take no more. The last worker may be about to give its server back.
            with self._turns.setdefault(launch, threading.Semaphore(self._most_servers)):
                self._serve(worker, launch, self._idle.setdefault(launch, []))

    def _serve(self, worker: Connection, launch: Launch, idle: list[Server]) -> None:
        why_stop, server = functools.partial(self._why_stop, worker), None
        try:
            while True:
                request = worker.recv()
                try:
                    if not server or server.is_stopped:
                        server = _reset(idle, why_stop)
                        server = server or _started(launch, lambda: worker.send(None))
                    worker.send(server.ask(request, why_stop))
                except Unreliable as error:
                    worker.send(str(error))
        finally:
            if server and not server.is_stopped:
                idle.append(server)

    def _why_stop(self, worker: Connection, pid: int) -> str:
        # A worker that waits for a reply says nothing, so this is its end: it has timed out.
        if worker.poll():
            return "its worker has ended"
        if _memory(pid) > self._memory_limit:
            return f"it passed the memory limit of {self._memory_limit / 2**30:.3g} GiB"
        return ""


def _started(launch: Launch, waiting: Callable[[], None]) -> Server:
    """Once it has answered a first request."""
    deadline = time.monotonic() + START_SECONDS

    def why_stop(pid: int) -> str:
        with contextlib.suppress(OSError):
            waiting()
        return f"it gave no reply in {START_SECONDS} s" if time.monotonic() > deadline else ""

    try:
        server = Server(launch)
    except OSError as error:
        raise Unreliable(f"cannot start {launch.words[0]}: {error.strerror}") from None
    if (reply := server.ask("reset", why_stop)).status:
        server.stop()
        last = reply.log.strip().rpartition("\n")[2] or f"its status was {reply.status}"
        raise Unreliable(f"{launch.words[0]} did not start to serve: {last}")
    return server


def _reset(idle: list[Server], why_stop: Callable[[int], str]) -> Server | None:
    """One that has forgotten its last worker, if there is any."""
    with contextlib.suppress(IndexError):
        while (server := idle.pop()).ask("reset", why_stop).status:
            server.stop()
        return server
    return None


def _memory(pid: int) -> int:
    """Of its largest process: a fork shares most of its parent's."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        return max(int(p.memory_info().rss) for p in (process, *process.children(recursive=True)))
    return 0
