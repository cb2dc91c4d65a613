"""Executors that hand programs to another process: a user's command, or our C++ runner."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from etconform.harness.errors import UsageError
from etconform.harness.executor import Executor, Loaded, Program, PythonRuntime, Unreliable
from etconform.harness.executors import manifest
from etconform.harness.flow import Flow

LOAD_FAILED, RUN_FAILED = 10, 11
RUNNER = "ETCONFORM_RUNNER"

# A shell gives 128 plus the number of one of these for a child that it killed.
_FAULTS = (signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE,
           signal.SIGKILL, signal.SIGSEGV)  # fmt: skip
_LOG_LINES = 20


@dataclass(frozen=True)
class Command(Executor):
    """Stands in for `runtime`. `kernels` are those that it has, if that is known."""

    words: tuple[str, ...]
    runtime: PythonRuntime
    name: str = "command"
    kernels: frozenset[str] | None = None
    needs_torch = False

    def keeps_strides(self) -> bool:
        return False

    def lacking(self, operators: Collection[str]) -> list[str]:
        return [] if self.kernels is None else sorted(set(operators) - self.kernels)

    def load(self, program: Program) -> Loaded:
        """Makes all the calls at once, and gives each one's outcome when it is asked for."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest.write(program, folder)
            ended = self.call(name)
            if not manifest.loaded(folder):
                _fail(ended, LOAD_FAILED)
            try:
                count = len(program.calls) - program.first_call
                outputs = [manifest.read_outputs(folder, number) for number in range(count)]
            except ValueError as error:
                raise Unreliable(f"the command's {error}") from None
        if ended.returncode and None not in outputs:
            outputs[-1] = None
        waiting = iter(outputs)

        def call(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            returned = next(waiting)
            return _fail(ended, RUN_FAILED) if returned is None else returned

        return call

    def call(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        """Runs it where the dynamic linker finds the delegate's libraries."""
        with tempfile.TemporaryDirectory() as links:
            folders = []
            for name, library in self.runtime.libraries().items():
                Path(links, name).symlink_to(library)
                folders += [str(library.parent), links]
            environment = dict(os.environ)
            if folders:
                folders += filter(None, [environment.get("LD_LIBRARY_PATH")])
                environment["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
            try:
                return subprocess.run(
                    [*self.words, *arguments], env=environment, text=True, errors="replace",
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                )  # fmt: skip
            except OSError as error:
                raise Unreliable(f"cannot start {self.words[0]}: {error.strerror}") from None


def _fail(ended: "subprocess.CompletedProcess[str]", expected: int) -> NoReturn:
    status = ended.returncode
    print(ended.stdout, file=sys.stderr)
    if status < 0 or status - 128 in _FAULTS:
        # The worker dies as the command did, so that every crash is recorded in one way.
        number = -status if status < 0 else status - 128
        with contextlib.suppress(OSError):
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    *earlier, last = ended.stdout.strip().splitlines()[-_LOG_LINES:] or ["it printed nothing"]
    if status == expected:
        raise RuntimeError("\n".join([last, *earlier]))
    step = "loaded" if expected == LOAD_FAILED else "the outputs"
    raise Unreliable(f"the command exited with {status}, and did not write {step}: {last}")


def through_command(flow: Flow, words: Sequence[str]) -> Flow:
    def command(executor: Executor | None) -> Command:
        runtime = executor if isinstance(executor, PythonRuntime) else PythonRuntime()
        return Command(tuple(words), runtime)

    return flow.with_executors(command)


def through_runner(flow: Flow) -> Flow:
    """The flow on `example_runner`, or an error that says why that cannot be."""
    runner = _find_runner()
    if not runner:
        raise UsageError(
            f"there is no example_runner. Build //tools/example_runner and set {RUNNER} to it, "
            f"or use //suites/<suite>:{flow.name}_cpp"
        )

    def command(runtime: Executor | None) -> Command:
        if not isinstance(runtime, PythonRuntime):
            raise UsageError(f"ExecuTorch's runtime does not run {flow.name}, so the runner cannot")
        if runtime.needs and runtime.needs not in (has := _ask(runner, "-list_delegates")):
            raise UsageError(
                f"{runner} was built without {runtime.needs}, which {flow.name} needs. "
                f"Its backends: {', '.join(sorted(has)) or 'none'}"
            )
        return Command((runner,), runtime, "cpp", _ask(runner, "-list_kernels"))

    return flow.with_executors(command)


def _find_runner() -> str | None:
    """In Bazel's runfiles, it stands beside the sources."""
    beside = Path(__file__).parents[2] / "tools/example_runner/example_runner"
    if named := os.environ.get(RUNNER):
        return os.path.abspath(named)
    return shutil.which(str(beside)) or shutil.which(beside.name)


@functools.cache
def _ask(runner: str, flag: str) -> frozenset[str]:
    try:
        listed = subprocess.run([runner, flag], capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise UsageError(f"cannot start {runner}: {error.strerror}") from None
    if listed.returncode:
        raise UsageError(f"{runner} {flag} failed: {listed.stderr.strip()[-300:]}")
    return frozenset(name.removesuffix(".") for name in listed.stdout.split())
