"""Keeps servers alive from one worker to the next, since a worker may have only one case.

The keeper is a process beside a flow's workers. It lends a server to one worker at a time.
"""

import atexit
import contextlib
import functools
import os
import socket
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe

import psutil

from etconform.harness.executor import Unreliable
from etconform.harness.executors.server import Launch, Reply, Server

# Has the descriptor through which workers hand the keeper a connection.
_DOOR = "ETCONFORM_KEEPER"

Ask = Callable[[str], Reply]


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


def keep(door: int, memory_limit: int) -> None:
    """It ends when it is killed, and its servers with it."""
    idle: dict[Launch, list[Server]] = defaultdict(list)
    with socket.socket(fileno=door) as knocks:
        while True:
            _, [descriptor], *_ = socket.recv_fds(knocks, 1, 1)
            work = functools.partial(_lend, Connection(descriptor), idle, memory_limit)
            threading.Thread(target=work, daemon=True).start()


def borrowed(launch: Launch) -> Ask:
    """This process's server, until it ends. With no keeper, it starts one of its own."""
    return _borrowed(launch, os.getpid())


@functools.cache
def _borrowed(launch: Launch, process: int) -> Ask:
    if _DOOR not in os.environ:
        server = _started(launch)
        atexit.register(server.stop)
        return server.ask
    ours, theirs = Pipe()
    with theirs, socket.socket(fileno=os.dup(int(os.environ[_DOOR]))) as door:
        socket.send_fds(door, [b"."], [theirs.fileno()])

    def ask(request: str) -> Reply:
        try:
            ours.send((launch, request))
            reply: Reply | Unreliable = ours.recv()
        except (EOFError, OSError):
            raise Unreliable("the process that keeps the command alive has died") from None
        if isinstance(reply, Unreliable):
            raise reply
        return reply

    return ask


def _started(launch: Launch) -> Server:
    try:
        return Server(launch)
    except OSError as error:
        raise Unreliable(f"cannot start {launch.words[0]}: {error.strerror}") from None


def _lend(worker: Connection, idle: dict[Launch, list[Server]], memory_limit: int) -> None:
    def why_stop(pid: int) -> str:
        # A worker that waits for a reply says nothing, so this is its end: it has timed out.
        if worker.poll():
            return "its worker has ended"
        is_over = _memory(pid) > memory_limit
        return f"it passed the memory limit of {memory_limit / 2**30:.3g} GiB" if is_over else ""

    server = None
    with worker, contextlib.suppress(EOFError, OSError):
        while True:
            launch, request = worker.recv()
            try:
                if not server or server.is_stopped:
                    server = _reset(idle[launch], why_stop) or _started(launch)
                worker.send(server.ask(request, why_stop))
            except Unreliable as error:
                worker.send(error)
    if server and not server.is_stopped:
        idle[launch].append(server)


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
