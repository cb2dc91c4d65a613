"""Keeps a command from falling silent, whatever it is waiting for."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from tqdm import tqdm

from etconform.harness import progress
from etconform.harness.result import AtStage
from etconform.reporting.report import printable

_TICK_SECONDS, _SILENT_SECONDS = 1.0, 10.0


@dataclass
class _State:
    """`bar` is set while a terminal has one. `done` says how much is, if that is known."""

    started: float = field(default_factory=time.monotonic)
    spoken: float = field(default_factory=time.monotonic)
    at: AtStage | None = None
    done: str = ""
    bar: Callable[[AtStage | None], None] | None = None


_state = _State()


def start() -> None:
    """By a timer, since a thread would be in the way of forks. Children do not inherit it."""
    _state.started = _state.spoken = time.monotonic()
    progress.listen(_at_stage)
    signal.signal(signal.SIGALRM, lambda *_: _tick())
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)


def show_on(bar: Callable[[AtStage | None], None] | None) -> None:
    _state.bar = bar


def has_shown(done: int, planned: int) -> None:
    """The command has just given a result."""
    _state.spoken, _state.at = time.monotonic(), None
    _state.done = f"{done} of {planned} done" if planned > 1 else ""


def _at_stage(at: AtStage) -> None:
    _state.at = at
    if _state.bar:
        _state.bar(at)


def _tick() -> None:
    now = time.monotonic()
    if _state.bar:
        _state.bar(_state.at)
    elif now - _state.spoken >= _SILENT_SECONDS:
        _state.spoken = now
        place = "; ".join(filter(None, [_state.done, str(_state.at or "")])) or "still working"
        line = printable(f"[{tqdm.format_interval(now - _state.started)}] {place}")
        # Past Python's buffer, which the code that was interrupted may be writing to.
        with contextlib.suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))
