"""Work in a child process, which may crash, hang or eat memory without harm to its parent."""

import contextlib
import ctypes
import faulthandler
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import FrameType
from typing import Any

import cloudpickle
import psutil

from etconform.harness.settings import Settings

# Work is a function that reports to its parent through the function that it is given.
Send = Callable[[Any], None]
Work = Callable[[Send], object]

_POLL_SECONDS = 0.05
_LOG_BYTES = 16_000
_FINISHED = b""
_PR_SET_PDEATHSIG = 1
_MADV_COLLAPSE = 25


@dataclass(frozen=True)
class Death:
    """How a worker ended before its work did."""

    cause: str
    signal: str | None = None
    timed_out: bool = False


class Worker:
    """One child, in a process group of its own, with its own log and temporary folder.

    A `supervisor` has workers of its own, so it is asked to stop before it is killed, and its
    timeout starts anew with each message.
    """

    def __init__(
        self,
        work: Work,
        start_method: str,
        *,
        timeout: float | None = None,
        memory_limit: int | None = None,
        supervisor: bool = False,
    ) -> None:
        self.done = False
        self.death: Death | None = None
        self.log = ""
        self._timeout, self._memory_limit, self._supervisor = timeout, memory_limit, supervisor
        self._folder = Path(tempfile.mkdtemp(prefix="etconform-"))
        self._log_path = self._folder / "log"
        self._log_path.touch()
        context: Any = multiprocessing.get_context(start_method)
        self.connection, child_end = context.Pipe(duplex=False)
        payload = work if start_method == "fork" else cloudpickle.dumps(work)
        self._process = context.Process(
            target=_child, args=(payload, child_end, self._log_path, supervisor)
        )
        self._process.start()
        child_end.close()
        self._started = self._checked = time.monotonic()

    @property
    def last_words(self) -> str:
        return self.log.strip().rpartition("\n")[2]

    def messages(self) -> Iterator[Any]:
        """What has arrived. Afterwards `done` says whether anything more can."""
        alive = self._process.is_alive()
        while not self.done and self.connection.poll():
            try:
                message = self.connection.recv_bytes()
            except (EOFError, OSError):
                self._process.join(_POLL_SECONDS)
                alive = self._process.is_alive()
                break
            if message == _FINISHED:
                self.stop()
            else:
                yield pickle.loads(message)
                if self._supervisor:
                    self._started = time.monotonic()
        if not self.done:
            self.death = self._overrun() if alive else self._exit()
            if self.death:
                self.stop()

    def until_done(self) -> Generator[Any, None, None]:
        """Every message, as it arrives. Closing the iterator stops the worker."""
        try:
            while not self.done:
                wait_for_any([self])
                yield from self.messages()
        finally:
            self.stop()

    def stop(self) -> None:
        """Ends the child and all that it started, and keeps the end of its log."""
        if self.done:
            return
        self.done = True
        self.connection.close()
        if self._supervisor:
            self._process.terminate()
            self._process.join(10)
        elif self.death and self._process.is_alive():
            # Some leave the process group.
            with contextlib.suppress(psutil.Error):
                for descendant in psutil.Process(self._process.pid).children(recursive=True):
                    descendant.kill()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._process.close()
        with contextlib.suppress(OSError), self._log_path.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
            self.log = log.read().decode(errors="replace")
        shutil.rmtree(self._folder, ignore_errors=True)

    def _exit(self) -> Death:
        status = self._process.exitcode
        if status >= 0:
            return Death(f"exited with status {status}")
        name = signal.Signals(-status).name if -status in set(signal.Signals) else str(-status)
        hint = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
        return Death(f"killed by {name}{hint}", name)

    def _overrun(self) -> Death | None:
        now = time.monotonic()
        if self._timeout is not None and now - self._started > self._timeout:
            return Death(f"timed out after {self._timeout:g} s", "SIGKILL", timed_out=True)
        if self._memory_limit is None or now - self._checked < _POLL_SECONDS:
            return None
        self._checked = now
        with contextlib.suppress(psutil.Error):
            if psutil.Process(self._process.pid).memory_info().rss > self._memory_limit:
                limit = f"{self._memory_limit / 2**30:.3g} GiB"
                return Death(f"killed for passing the memory limit of {limit}", "SIGKILL")
        return None


def for_a_case(work: Work, settings: Settings) -> Worker:
    return Worker(
        work, settings.start_method, timeout=settings.timeout, memory_limit=settings.memory_limit
    )


def wait_for_any(workers: Iterable[Worker]) -> None:
    """Returns when a worker may have news, and often enough to enforce the limits."""
    wait([worker.connection for worker in workers], _POLL_SECONDS)


def make_forks_cheap() -> None:
    """Call once all is imported. Huge pages leave a fork fewer page tables to copy and free."""
    if sys.platform != "linux":
        return
    advise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, _, _, _, *name = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions == "rw-p" and name in ([], ["[heap]"]) and end - start > 4 * 2**20:
            # An older kernel refuses, which costs only the saving.
            advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)


def _child(work: Work | bytes, connection: Connection, log_path: Path, supervisor: bool) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, _leave if supervisor else signal.SIG_DFL)
    if sys.platform == "linux":
        # Covers a parent that is killed outright.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM if supervisor else signal.SIGKILL)
        if not supervisor:
            with contextlib.suppress(OSError):
                Path("/proc/self/oom_score_adj").write_text("1000")
    _redirect(log_path)
    tempfile.tempdir = os.environ["TMPDIR"] = str(log_path.parent)
    run = pickle.loads(work) if isinstance(work, bytes) else work
    try:
        run(lambda message: connection.send_bytes(pickle.dumps(message)))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    connection.send_bytes(_FINISHED)
    os._exit(0)


def _redirect(log_path: Path) -> None:
    import resource

    # A core file of a process that holds torch takes seconds to write.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.stdout = sys.stderr = open(log, "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    faulthandler.disable()


def _leave(signum: int, frame: FrameType | None) -> None:
    signal.signal(signum, signal.SIG_IGN)
    raise KeyboardInterrupt
