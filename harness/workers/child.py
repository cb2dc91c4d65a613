"""A worker's own side: how it sets itself apart, does its work, and says how that ended."""

import contextlib
import ctypes
import faulthandler
import os
import pickle
import resource
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.workers import descendants, reach

_PR_SET_PDEATHSIG = 1
# What is wrong with the input, the installation or the machine, and not with etconform.
_NOT_OURS = (UsageError, ImportError, OSError, MemoryError, SystemExit, KeyboardInterrupt)


@dataclass(frozen=True)
class Send:
    """Work calls this to report to its parent."""

    connection: Connection

    def __call__(self, message: Any) -> None:
        reach.save()
        self.connection.send_bytes(pickle.dumps(message))


Work = Callable[[Send], object]


@dataclass(frozen=True)
class Death:
    """How a worker ended before its work did. `internal_error` is a traceback of our own."""

    cause: str
    signal: str | None = None
    timed_out: bool = False
    raised: bool = False
    internal_error: str = ""
    over_memory: bool = False


@dataclass(frozen=True)
class Ended:
    """The last message."""

    death: Death | None = None


def may_bind() -> bool:
    """Whether a child may be told of its parent's death. Linux takes a thread's end for that."""
    return threading.current_thread() is threading.main_thread()


def fork(work: Work, connection: Connection, log_path: Path, supervisor: bool) -> int:
    """Gives the child's process id."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, ValueError):
            stream.flush()
    reach.save()
    bound = may_bind()
    return os.fork() or _main(work, connection, log_path, supervisor, bound)


def spawned(descriptor: int, log_path: str, supervisor: bool, bound: bool) -> NoReturn:
    """The main of a new interpreter. Its first message is what to measure, and its work."""
    os.set_inheritable(descriptor, False)
    machine.use_one_thread()

    def work(send: Send) -> None:
        # Unpickling the work may import what is to be measured.
        scope, pickled = send.connection.recv()
        if scope:
            reach.start(scope)
            reach.save_on_exit()
        pickle.loads(pickled)(send)

    _main(work, Connection(descriptor), Path(log_path), supervisor, bound)


def _main(
    work: Work, connection: Connection, log_path: Path, supervisor: bool, bound: bool
) -> NoReturn:
    send = Send(connection)
    try:
        _set_apart(supervisor, bound)
        _redirect(log_path)
        reach.save_on_exit()
        work(send)
        send(Ended())
    except BaseException as error:
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        ours = "" if isinstance(error, _NOT_OURS) else traceback.format_exc()
        with contextlib.suppress(OSError):
            traceback.print_exc()
        send(Ended(Death(cause, raised=True, internal_error=ours)))
    finally:
        os._exit(0)


def _set_apart(supervisor: bool, bound: bool) -> None:
    os.setpgid(0, 0)
    descendants.mark(supervisor)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, _leave if supervisor else signal.SIG_DFL)
    if sys.platform == "linux" and bound:
        # Covers a parent that is killed outright.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM if supervisor else signal.SIGKILL)
    if not supervisor:
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _redirect(log_path: Path) -> None:
    # A core file of a process that holds torch takes seconds to write.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.stdout = sys.stderr = open(log, "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    faulthandler.disable()
    tempfile.tempdir = os.environ["TMPDIR"] = str(log_path.parent)


def _leave(signum: int, frame: FrameType | None) -> None:
    signal.signal(signum, signal.SIG_IGN)
    raise KeyboardInterrupt
