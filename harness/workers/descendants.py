"""Finds every process that a worker started, even one that has left its group or lost its parent.

On Linux a worker writes its process id into RLIMIT_LOCKS. The kernel has ignored that limit since
2.4, every descendant inherits it, and anyone can read it.
"""

import contextlib
import os
import resource
import signal
import sys

import psutil

_RLIMIT_LOCKS = 10
# The limit is this bit, then a supervisor's id, then that of one of its workers.
_MARKED, _ID_BITS = 1 << 62, 30
_ID = (1 << _ID_BITS) - 1


def mark(supervisor: bool) -> None:
    """Marks this process, and all that it will start."""
    if sys.platform == "linux":
        inherited, hard = resource.getrlimit(_RLIMIT_LOCKS)
        above = os.getpid() if supervisor else _id_in(inherited, supervisor=True)
        worker = 0 if supervisor else os.getpid()
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(_RLIMIT_LOCKS, (_MARKED | above << _ID_BITS | worker, hard))


def kill(worker: int, supervisor: bool) -> None:
    killed = {worker}
    # One of them may start another meanwhile.
    while found := _find(worker, supervisor) - killed:
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= found
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)


def any_of_ours() -> bool:
    """In a worker."""
    return bool(_find(os.getpid(), supervisor=False) - {os.getpid()})


def memory(worker: int) -> int:
    """Bytes. A forked child counts for what it no longer shares."""
    total = 0
    for pid in {worker, *_find(worker, supervisor=False)}:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            total += process.memory_info().rss if pid == worker else process.memory_full_info().uss
    return total


def _find(worker: int, supervisor: bool) -> set[int]:
    found = set()
    if sys.platform == "linux":
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if _id_in(resource.prlimit(pid, _RLIMIT_LOCKS)[0], supervisor) == worker:
                    found.add(pid)
    else:
        with contextlib.suppress(psutil.Error):
            found = {child.pid for child in psutil.Process(worker).children(recursive=True)}
    return found


def _id_in(limit: int, supervisor: bool) -> int:
    if limit < _MARKED:
        return 0
    return (limit >> _ID_BITS if supervisor else limit) & _ID
