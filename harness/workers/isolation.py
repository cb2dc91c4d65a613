"""Work in a child process, which may crash, hang or eat memory without harm to its parent."""

import contextlib
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Any

import etconform
from etconform.harness.workers import child, descendants, pickling, reach
from etconform.harness.workers.child import Death, Send, Work

__all__ = ["Death", "Send", "Work", "Worker", "wait_for_any"]

_POLL_SECONDS, _STOP_SECONDS = 0.05, 10
_LOG_BYTES = 16_000


class Worker:
    """One child, in a process group of its own, with its own log and temporary folder.

    A `supervisor` has workers of its own, so it is asked to stop before it is killed, and its
    timeout starts anew with each message. A spawned child is a new interpreter.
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
        payload = None if start_method == "fork" else pickling.pickled(work)
        self.done, self.log = False, ""
        self.death: Death | None = None
        self.timeout, self._memory_limit, self._supervisor = timeout, memory_limit, supervisor
        self._status: int | None = None
        self._log_path = Path(tempfile.mkdtemp(prefix="etconform-"), "log")
        self._log_path.touch()
        self.connection, theirs = Pipe()
        with theirs:
            if payload:
                self._pid = _spawn(theirs.fileno(), self._log_path, supervisor)
            else:
                self._pid = child.fork(work, theirs, self._log_path, supervisor)
        self._started = self._checked = time.monotonic()
        if payload:
            self.tell(pickle.dumps((reach.scope(), payload)))

    @property
    def last_words(self) -> str:
        return self.log.strip().rpartition("\n")[2]

    def tell(self, message: bytes, renew: bool = True) -> None:
        """If it is dead, `messages` will say so."""
        with contextlib.suppress(OSError):
            self.connection.send_bytes(message)
        if renew:
            self.renew()

    def renew(self) -> None:
        """Starts its timeout anew."""
        self._started = time.monotonic()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Its timeout waits too. It may be half way through a message, so read none meanwhile."""
        since = time.monotonic()
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)
            self._started += time.monotonic() - since

    def _signal(self, number: int) -> None:
        # It may not have made its group yet.
        for send in (os.kill, os.killpg) if self._status is None else ():
            with contextlib.suppress(OSError):
                send(self._pid, number)

    def messages(self) -> Iterator[Any]:
        """What has arrived. Afterwards `done` says whether anything more can."""
        alive = self.is_alive()
        while not self.done and self.connection.poll():
            try:
                message = pickle.loads(self.connection.recv_bytes())
            except (EOFError, OSError):
                alive = self.is_alive(_POLL_SECONDS)
                break
            if isinstance(message, child.Ended):
                self.death = message.death
                self.stop()
            else:
                if self._supervisor:
                    self.renew()
                yield message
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

    def is_alive(self, patience: float = 0.0) -> bool:
        deadline = time.monotonic() + patience
        while self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
            elif time.monotonic() >= deadline:
                return True
            else:
                time.sleep(0.001)
        return False

    def stop(self) -> None:
        """Ends the child and all that it started, and keeps the end of its log."""
        if self.done:
            return
        self.done = True
        if self._supervisor and self.is_alive():
            os.kill(self._pid, signal.SIGTERM)
            self.is_alive(_STOP_SECONDS)
        self.connection.close()
        descendants.kill(self._pid, self._supervisor)
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.end_log()
        shutil.rmtree(self._log_path.parent, ignore_errors=True)

    def end_log(self) -> None:
        """Keeps the end of what it has printed in `log`, and starts anew."""
        with contextlib.suppress(OSError), self._log_path.open("r+b") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
            self.log = log.read().decode(errors="replace")
            log.truncate(0)

    def _exit(self) -> Death:
        status = self._status or 0
        if status >= 0:
            return Death(f"exited with status {status}")
        name = signal.Signals(-status).name if -status in set(signal.Signals) else str(-status)
        hint = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
        return Death(f"killed by {name}{hint}", name)

    def _overrun(self) -> Death | None:
        now = time.monotonic()
        if self.timeout is not None and now - self._started > self.timeout:
            return Death(f"timed out after {self.timeout:g} s", "SIGKILL", timed_out=True)
        if self._memory_limit is None or now - self._checked < _POLL_SECONDS:
            return None
        self._checked = now
        if descendants.memory(self._pid) <= self._memory_limit:
            return None
        limit = f"{self._memory_limit / 2**30:.3g} GiB"
        return Death(f"killed for passing the memory limit of {limit}", "SIGKILL", over_memory=True)


def wait_for_any(workers: Iterable[Worker]) -> None:
    """Returns when a worker may have news, and often enough to enforce the limits."""
    wait([worker.connection for worker in workers], _POLL_SECONDS)


def _spawn(descriptor: int, log_path: Path, supervisor: bool) -> int:
    """Unlike multiprocessing's, it does not run the caller's script again."""
    paths = [*map(os.path.abspath, sys.path), str(Path(etconform.__file__).parents[1])]
    code = (
        f"import sys; sys.path[:] = {paths!r}; from {child.__name__} import spawned; "
        f"spawned({descriptor}, {str(log_path)!r}, {supervisor}, {child.may_bind()})"
    )
    os.set_inheritable(descriptor, True)
    return os.posix_spawn(sys.executable, [sys.executable, "-c", code], os.environ)
