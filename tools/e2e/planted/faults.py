"""XNNPACK with faults that can be armed, one at a time. Each logs when it strikes."""

import contextlib
import errno
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.backends.xnnpack import flows as xnnpack
from etconform.harness.executor import Executor, Loaded, Program, PythonRuntime
from etconform.harness.executors.command import Command
from etconform.harness.executors.cpp_runner import CppRunner
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.executors.served import ServedCommand
from etconform.harness.result import Check, Stage
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import raw

FOLDER = "PLANTED_FAULTS"
LARGE = 1000


@dataclass(frozen=True)
class Call:
    """`loads` counts each program that this process has loaded, and `number` starts at 1."""

    executor: Executor
    program: bytes
    loads: Counter[bytes]
    number: int
    outputs: Sequence[Any]


WRONG: dict[str, Callable[[Call], bool]] = {
    "always": lambda call: True,
    "once": lambda call: not has_struck(),
    "on_a_later_call": lambda call: call.number > 1,
    "after_many_calls": lambda call: call.number > 12,
    "on_a_later_load": lambda call: call.loads[call.program] > 1,
    "after_another_program": lambda call: len(call.loads) > 1,
    "in_a_shared_program": lambda call: len(call.outputs) > 1,
    "in_a_lone_program": lambda call: len(call.outputs) == 1,
    "at_another_size": lambda call: len(call.outputs[0]) != 2,
    "on_another_runtime": lambda call: isinstance(call.executor, CppRunner | Command),
    "on_large_values": lambda call: bool(call.outputs[0].abs().max() > LARGE),
}
# Each kills one process, so that whatever is tried next goes well.
DEATHS = [f"death_in_{place}" for place in dict.fromkeys([*Stage, *Check, "a_cut_copy"])]
# Each is raised once.
ERRORS = {
    "error_in_lower": RuntimeError("planted"),
    "full_disk_in_build": OSError(errno.ENOSPC, "No space left on device"),
    "full_disk_in_lower": OSError(errno.ENOSPC, "No space left on device"),
}
# For a baseline to record.
SLIGHTLY = "slightly"


def arm(name: str) -> None:
    """In a link, since the cache would notice a variable or a file that is read."""
    _path("armed").unlink(missing_ok=True)
    _path("armed").symlink_to(name)


def reset() -> None:
    arm("nothing")
    _path("struck").unlink(missing_ok=True)


def has_struck() -> bool:
    return _path("struck").is_symlink()


def _path(name: str) -> Path:
    return Path(os.environ[FOLDER], name)


def _armed() -> str:
    return os.readlink(_path("armed"))


def _strike() -> bool:
    """Whether this is the first time, in any process."""
    try:
        _path("struck").symlink_to(_armed())
    except FileExistsError:
        return False
    return True


@functools.cache
def _loads(process: int) -> Counter[bytes]:
    return Counter()


def _faulty(load: Callable[[Any, Program], Loaded]) -> Callable[[Any, Program], Loaded]:
    def faulty_load(executor: Executor, program: Program) -> Loaded:
        loaded, data, calls = load(executor, program), program.path.read_bytes(), list[str]()
        _loads(os.getpid())[data] += 1
        loads = _loads(os.getpid()).copy()

        def call(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            calls.append(method)
            returned, armed = loaded(method, inputs), _armed()
            outputs = list(map(raw.to_torch, returned))
            if armed == SLIGHTLY:
                return [*outputs[:-1], outputs[-1] * 1.001]
            if armed in WRONG and WRONG[armed](Call(executor, data, loads, len(calls), outputs)):
                _strike()
                return [*outputs[:-1], (5 - 3 * outputs[-1]).to(outputs[-1].dtype)]
            return returned

        return call

    return faulty_load


def _lowers_a_cut_copy(tracker: Tracker, place: str) -> bool:
    """What is lowered beside a case has facts of its own, with no input set."""
    return place == Stage.LOWER and bool(tracker.facts.case) and not tracker.facts.input_sets


def _mortal(enter: Callable[..., Any]) -> Callable[..., Any]:
    """Of a tracker's method that is given a stage or a check."""

    @contextlib.contextmanager
    def entered(tracker: Tracker, place: str, *more: Any) -> Iterator[None]:
        with enter(tracker, place, *more):
            places = [place, "a_cut_copy"] if _lowers_a_cut_copy(tracker, place) else [place]
            is_here = _armed().partition("_in_")[2] in places
            if is_here and tracker.facts.case != "warm-up" and _strike():
                if _armed() in ERRORS:
                    raise ERRORS[_armed()]
                os.abort()
            yield

    return entered


@functools.cache
def plant() -> None:
    kind: Any
    for kind in (PythonRuntime, NumpyRuntime, CppRunner, Command, ServedCommand):
        kind.load = _faulty(kind.load)
    for name in ("stage", "working_for"):
        setattr(Tracker, name, _mortal(getattr(Tracker, name)))


plant()
_FLOAT, _INT8 = xnnpack.FLOWS[0], xnnpack.FLOWS[2]
_CATALOGUE = [Path(xnnpack.__file__).with_name("faults")]
FLOWS = [
    replace(_FLOAT, name="planted", prepare=plant, faults=_CATALOGUE),
    replace(_INT8, name="planted_int8", prepare=plant),
    replace(_FLOAT, name="only_lowers", executor=None),
]
