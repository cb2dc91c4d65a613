"""The executor that hands each program to a user's command."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from etconform.harness import device, runtime_options
from etconform.harness.device import Device
from etconform.harness.executor import Executor, Loaded, Program, PythonRuntime, Unreliable
from etconform.harness.executors import manifest
from etconform.harness.flow import Flow
from etconform.harness.runtime_options import Options

LOAD_FAILED, RUN_FAILED = 10, 11

# A shell gives 128 plus the number of one of these for a child that it killed.
_FAULTS = (signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE,
           signal.SIGKILL, signal.SIGSEGV)  # fmt: skip
_LOG_LINES = 20
# Of commands that name their device only when they are given a program.
_reported: dict[tuple[str, ...], Device] = {}


@dataclass(frozen=True)
class Command(Executor):
    """Stands in for `runtime`. `device` is what it said of itself before the run, if anything."""

    words: tuple[str, ...]
    runtime: PythonRuntime
    device: Device | None = None
    name: str = "command"
    needs_torch = False

    def platform(self) -> str | None:
        return self._device.platform if self._device else None

    def features(self) -> Sequence[str]:
        return self._device.features if self._device else ()

    @property
    def _device(self) -> Device | None:
        return self.device or _reported.get(self.words)

    def keeps_strides(self) -> bool:
        return False

    def runtime_options(self) -> Options:
        return self.runtime.chosen_options

    def asking_for(self, options: Options) -> "Command":
        return replace(self, runtime=self.runtime.asking_for(options))

    def load(self, program: Program) -> Loaded:
        """Makes all the calls at once, and gives each one's outcome when it is asked for."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest.write(program, folder)
            if options := self.runtime_options():
                runtime_options.write(options, folder / runtime_options.FILE)
            ended = self.call(name)
            if not manifest.loaded(folder):
                fail(ended.returncode, ended.stdout, LOAD_FAILED)
            self.check_device(folder)
            ignores_options = self.has_ignored_options(folder)
            try:
                count = len(program.calls) - program.first_call
                outputs = [manifest.read_outputs(folder, f"output.{n}") for n in range(count)]
            except ValueError as error:
                raise Unreliable(f"the command's {error}") from None
        if ended.returncode and None not in outputs:
            outputs[-1] = None
        return _Ended(ended, iter(outputs), ignores_options)

    def describe(self, folder: Path) -> None:
        """Gives it a folder with no program, for the sake of what it writes before it fails."""
        self.call(str(folder))

    def check_device(self, folder: Path) -> None:
        """The arithmetic and the baseline were chosen for the one that it named at first."""
        try:
            found = device.read(folder)
        except ValueError as error:
            raise Unreliable(f"the command's {error}") from None
        if self._device and found != self._device:
            raise Unreliable(f"the command reports {found or 'no device'}, after {self._device}")
        if found:
            _reported[self.words] = found

    def has_ignored_options(self, folder: Path) -> bool:
        has_ignored = not (folder / runtime_options.RECEIPT).exists()
        if has_ignored and self.runtime.asked:
            raise Unreliable(f"the command did not set the options in {runtime_options.FILE}")
        return has_ignored

    def call(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        with environment_of(self.runtime) as environment:
            try:
                return subprocess.run(
                    [*self.words, *arguments], env=environment, text=True, errors="replace",
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                )  # fmt: skip
            except OSError as error:
                raise Unreliable(f"cannot start {self.words[0]}: {error.strerror}") from None


@dataclass(frozen=True)
class _Ended:
    """A command that has made its calls. `waiting` has None for one that did not finish."""

    process: "subprocess.CompletedProcess[str]"
    waiting: Iterator[Sequence[Any] | None]
    ignores_options: bool

    def __call__(self, method: str, inputs: Sequence[Any]) -> Sequence[Any]:
        if (returned := next(self.waiting)) is None:
            fail(self.process.returncode, self.process.stdout, RUN_FAILED)
        return returned


def environment_of(runtime: PythonRuntime) -> contextlib.AbstractContextManager[dict[str, str]]:
    return finding(runtime.libraries(), os.environ)


@contextlib.contextmanager
def finding(libraries: Mapping[str, Path], given: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """The given environment, in which the dynamic linker finds a delegate's libraries."""
    with tempfile.TemporaryDirectory() as links:
        folders = []
        for name, library in libraries.items():
            Path(links, name).symlink_to(library)
            folders += [str(library.parent), links]
        environment = dict(given)
        if folders:
            folders += filter(None, [environment.get("LD_LIBRARY_PATH")])
            environment["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
        yield environment


def fail(status: int, log: str, expected: int) -> NoReturn:
    """`expected` is the status with which the protocol reports a failure of this step."""
    print(log, file=sys.stderr)
    if status < 0 or status - 128 in _FAULTS:
        # The worker dies as the command did, so that every crash is recorded in one way.
        number = -status if status < 0 else status - 128
        with contextlib.suppress(OSError):
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    *earlier, last = log.strip().splitlines()[-_LOG_LINES:] or ["it printed nothing"]
    if status == expected:
        raise RuntimeError("\n".join([last, *earlier]))
    step = "loaded" if expected == LOAD_FAILED else "the outputs"
    raise Unreliable(f"the command exited with {status}, and did not write {step}: {last}")


def through_command(flow: Flow, command: Command) -> Flow:
    def change(executor: Executor | None) -> Command:
        return (
            replace(command, runtime=executor) if isinstance(executor, PythonRuntime) else command
        )

    return flow.with_executors(change)
