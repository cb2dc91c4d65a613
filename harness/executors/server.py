"""A command that stays alive, and answers requests in turn. docs/devices.md has the protocol."""

import contextlib
import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from etconform.harness.executors import command

_REPLY = re.compile(rb"etconform: (\d{1,3})\r?\n")
_POLL_SECONDS, _EXIT_SECONDS = 0.05, 5
_LOG_BYTES = 16_000
# Of the protocol's statuses, one that puts the fault on the command.
_AT_FAULT = 2


@dataclass(frozen=True)
class Launch:
    """How to start one. `libraries` are as in `PythonRuntime`."""

    words: tuple[str, ...]
    libraries: Mapping[str, Path] = field(default_factory=dict, compare=False)
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), compare=False)


@dataclass(frozen=True)
class Reply:
    """`log` is what the command printed since its last reply."""

    status: int
    log: str


class Server:
    """It has a process group of its own. `start` raises `OSError` if it cannot be started."""

    def __init__(self, launch: Launch) -> None:
        with contextlib.ExitStack() as resources:
            # The worker that asked for it has a temporary folder that will not last.
            given = {**launch.environment, "TMPDIR": tempfile.gettempdir()}
            environment = resources.enter_context(command.finding(launch.libraries, given))
            self._process = subprocess.Popen(
                [*launch.words, "--serve"], env=environment, process_group=0, bufsize=0,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            )  # fmt: skip
            self._resources = resources.pop_all()
        self._unread, self.is_stopped = b"", False

    def ask(self, request: str, why_stop: Callable[[int], str] = lambda pid: "") -> Reply:
        """`why_stop` is asked now and then, with its process id. Any reason kills it."""
        if self.is_stopped:
            return Reply(_AT_FAULT, "it had ended already")
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(os.fsencode(request) + b"\n")
        while not (reply := _REPLY.search(self._unread)):
            if reason := why_stop(self._process.pid):
                self.stop()
                return Reply(128 + signal.SIGKILL, f"{_text(self._unread)}\n{reason}")
            has_ended = self._process.poll() is not None
            is_readable = select.select([self._process.stdout], [], [], _POLL_SECONDS)[0]
            if chunk := is_readable and self._process.stdout.read(_LOG_BYTES):
                self._unread = self._unread[-_LOG_BYTES:] + chunk
            elif is_readable or has_ended:
                return self._ending()
        log, self._unread = self._unread[: reply.start()], self._unread[reply.end() :]
        return Reply(int(reply[1]), _text(log))

    def stop(self) -> None:
        if not self.is_stopped:
            self.is_stopped = True
            with self._resources, self._process, contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _ending(self) -> Reply:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        status = self._process.returncode
        self.stop()
        log = _text(self._unread)
        return Reply(status, log) if status else Reply(_AT_FAULT, f"{log}\nit ended with no reply")


def _text(log: bytes) -> str:
    return log.decode(errors="replace")
