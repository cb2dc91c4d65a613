"""Our C++ runner as an executor. It stays loaded, and makes each call when it is asked to."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from etconform.harness import data_files, machine, runtime_options
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import MemoryFault, UsageError
from etconform.harness.executor import Executor, Loaded, Program, PythonRuntime, Unreliable
from etconform.harness.executors import command, manifest
from etconform.harness.flow import Flow
from etconform.harness.runtime_options import Options

RUNNER = "ETCONFORM_RUNNER"
# How the runner reports a broken fence.
_MEMORY_FAULT = re.compile(r"(out of bounds|an input was overwritten)\b.*")


@dataclass(frozen=True)
class Launcher:
    """How to start the runner on one processor."""

    words: tuple[str, ...]
    platform: str = machine.platform_name()
    processor: str = NATIVE

    @property
    def features(self) -> tuple[str, ...]:
        return _listed(self.words, "-list_features")


@dataclass(frozen=True)
class CppRunner(Executor):
    """Stands in for `runtime`.

    With `fills`, each tensor is fenced. They are the bytes that it, and its padding, start as.
    """

    launcher: Launcher
    runtime: PythonRuntime
    kernels: frozenset[str]
    threads: int = 1
    fills: tuple[int, int] | None = None
    name = "cpp"
    needs_torch = False
    takes_further_calls = True

    @property
    def words(self) -> tuple[str, ...]:
        return self.launcher.words

    def platform(self) -> str:
        return self.launcher.platform

    def features(self) -> Sequence[str]:
        return self.launcher.features

    def keeps_strides(self) -> bool:
        return False

    def runtime_options(self) -> Options:
        return self.runtime.chosen_options

    def asking_for(self, options: Options) -> "CppRunner":
        return replace(self, runtime=self.runtime.asking_for(options))

    def why_not_delegate(self, backend: str) -> str | None:
        has = backend in _listed(self.words, "-list_delegates")
        return None if has else f"the runner for {self.launcher.processor} lacks {backend}"

    def lacking(self, operators: Collection[str]) -> list[str]:
        return sorted(set(operators) - self.kernels)

    def load(self, program: Program) -> Loaded:
        return _Process(self, program)


class _Process:
    """It ends when it is no longer referred to."""

    def __init__(self, runner: CppRunner, program: Program) -> None:
        self._program, resources = program, contextlib.ExitStack()
        self._is_fenced = bool(runner.fills)
        weakref.finalize(self, resources.close)
        self._folder = folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        flags, data = [f"-serve={folder}", f"-threads={runner.threads}"], program.data_files
        if runner.fills:
            flags += ["-fence", *map("-{}_fill={}".format, ("planned", "padding"), runner.fills)]
            merged = resources.enter_context(data_files.as_one(data))
            data = (Path(merged),) if merged else ()
        manifest.write_links(program, data, folder)
        runtime_options.write(runner.runtime_options(), folder / runtime_options.FILE)
        environment = resources.enter_context(command.environment_of(runner.runtime))
        try:
            with (folder / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [*runner.words, *flags], env=environment,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0,
                )  # fmt: skip
        except OSError as error:
            raise Unreliable(f"cannot start {runner.words[0]}: {error.strerror}") from None
        resources.enter_context(self._process)
        resources.callback(self._process.kill)
        self._ask("", command.LOAD_FAILED)

    def __call__(self, method: str, inputs: Sequence[Any]) -> Sequence[Any]:
        values = self._program.laid_out(method, inputs)
        lines = manifest.write_call(method, values, self._folder, "input")
        self._ask("\n".join(lines) + "\n\n", command.RUN_FAILED)
        return manifest.read_outputs(self._folder, "output") or []

    def _ask(self, text: str, status_of_failure: int) -> None:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(text.encode())
        if not self._process.stdout.read(1):
            self._fail(status_of_failure)

    def _fail(self, expected: int) -> NoReturn:
        status = self._process.wait()
        try:
            command.fail(status, (self._folder / "log").read_text(errors="replace"), expected)
        except RuntimeError as error:
            if self._is_fenced and (found := _MEMORY_FAULT.search(str(error))):
                raise MemoryFault(found[0]) from None
            raise


def through_runner(flow: Flow) -> Flow:
    """The flow on `example_runner`, or an error that says why that cannot be."""
    if not (runner := find()):
        raise UsageError(
            f"there is no example_runner. Build //tools/example_runner and set {RUNNER} to it, "
            f"or use //suites/<suite>:{flow.name}_cpp"
        )

    def change(runtime: Executor | None) -> CppRunner:
        if not isinstance(runtime, PythonRuntime):
            raise UsageError(f"ExecuTorch's runtime does not run {flow.name}, so the runner cannot")
        return in_place_of(runtime, Launcher((runner,)), flow.name)

    return flow.with_executors(change)


def in_place_of(runtime: PythonRuntime, launcher: Launcher, flow_name: str) -> CppRunner:
    if runtime.delegate and launcher.platform == machine.platform_name():
        library = f"-delegate={Path(runtime.delegate()).absolute()}"
        launcher = replace(launcher, words=(*launcher.words, library))
    has = _listed(launcher.words, "-list_delegates")
    if runtime.needs and runtime.needs not in has:
        is_native = launcher.processor == NATIVE
        runner = launcher.words[0] if is_native else f"the runner for {launcher.processor}"
        raise UsageError(
            f"{runner} was built without {runtime.needs}, which {flow_name} needs. "
            f"Its backends: {', '.join(sorted(has)) or 'none'}"
        )
    for backend in runtime_options.by_backend(runtime.asked).keys() - set(has):
        raise UsageError(f"--runtime_option names {backend}, which the runner lacks")
    # Asked here, so that forked workers need not.
    _listed(launcher.words, "-list_features")
    return CppRunner(launcher, runtime, frozenset(_listed(launcher.words, "-list_kernels")))


def find() -> str | None:
    """In Bazel's runfiles, it stands beside the sources."""
    beside = Path(__file__).parents[2] / "tools/example_runner/example_runner"
    if named := os.environ.get(RUNNER):
        return os.path.abspath(named)
    return shutil.which(str(beside)) or shutil.which(beside.name)


@functools.cache
def _listed(words: tuple[str, ...], flag: str) -> tuple[str, ...]:
    try:
        listed = subprocess.run([*words, flag], capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise UsageError(f"cannot start {words[0]}: {error.strerror}") from None
    if listed.returncode:
        raise UsageError(f"{shlex.join([*words, flag])} failed: {listed.stderr.strip()[-300:]}")
    return tuple(name.removesuffix(".") for name in listed.stdout.split())
