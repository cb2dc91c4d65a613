"""The executors that stay alive between programs: a user's command, and another runtime."""

import contextlib
import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from etconform.harness import data_files, device, machine, runtime_options, signature
from etconform.harness.device import Device
from etconform.harness.executor import Loaded, NoKernel, Program, Unreliable
from etconform.harness.executors import command, keeper, manifest, schemas
from etconform.harness.executors.command import LOAD_FAILED, RUN_FAILED, Command
from etconform.harness.executors.server import Launch, Reply
from etconform.harness.result import PYTHON_RUNTIME

SCRIPT = Path(__file__).with_name("runtime_server.py")

# By process. A program may be dropped in the middle of a request, so it is unloaded at the next.
_dropped: dict[int, list[tuple[keeper.Ask, Path, contextlib.ExitStack]]] = defaultdict(list)


@dataclass(frozen=True)
class ServedCommand(Command):
    takes_further_calls = True

    def load(self, program: Program) -> Loaded:
        return _Loaded(self, program)

    def describe(self, folder: Path) -> None:
        keeper.borrowed(self.launch)(f"load {folder}")

    @property
    def launch(self) -> Launch:
        return Launch(self.words, self.runtime.libraries())

    def data_files(self, program: Program) -> contextlib.AbstractContextManager[Sequence[Path]]:
        return contextlib.nullcontext(program.data_files)

    def fail(self, reply: Reply, expected: int, program: Program, folder: Path) -> NoReturn:
        command.fail(reply.status, reply.log, expected)


@dataclass(frozen=True)
class OtherRuntime(ServedCommand):
    """The Python runtime of another environment on this machine."""

    name: str = PYTHON_RUNTIME
    version: str = ""

    def platform(self) -> str:
        return machine.platform_name()

    def features(self) -> Sequence[str]:
        return machine.arm_features()

    def check_device(self, folder: Path) -> None:
        """It is this machine, but may lack a backend that an option was given for."""
        has = device.read(folder)
        for backend in runtime_options.by_backend(self.runtime.asked):
            if has and backend not in has.backends:
                raise Unreliable(f"cannot set the runtime options: this runtime has no {backend}")

    @contextlib.contextmanager
    def data_files(self, program: Program) -> Iterator[Sequence[Path]]:
        with data_files.as_one(program.data_files) as one:
            yield [one] if one else []

    def fail(self, reply: Reply, expected: int, program: Program, folder: Path) -> NoReturn:
        if reply.status != expected:
            command.fail(reply.status, reply.log, expected)
        complaint = _complaint(reply.log)
        has = device.read(folder) if expected == LOAD_FAILED else None
        if lack := has and self._lack(program, has):
            raise RuntimeError(f"executorch {self.version} lacks {lack}")
        raise RuntimeError(
            complaint + (self._of_schemas(program, complaint, folder) if has else "")
        )

    def _of_schemas(self, program: Program, complaint: str, folder: Path) -> str:
        backend = next((name for name in program.backends if name in complaint), None)
        theirs = list(map(Path, (folder / "package.txt").read_text().splitlines()))
        if not (names := schemas.lacking(theirs, backend)):
            return ""
        return (
            f"\nIn executorch {self.version}, the schema of {backend or 'programs'} lacks "
            f"{', '.join(names)}, which may be the cause."
        )

    def _lack(self, program: Program, has: Device) -> str:
        kernels = sorted(set(program.kernels) - has.kernels)
        if kernels and self.runtime.lacking(kernels) == kernels:
            # No fault of that release: it ends as it does on our own.
            raise NoKernel(kernels)
        backends = [name for name in dict.fromkeys(program.backends) if name not in has.backends]
        named = [*(f"the backend {n}" for n in backends), *(f"the kernel {n}" for n in kernels)]
        return ", ".join(named)


class _Loaded:
    """Unless `unload` is called, it is unloaded once it is no longer referred to."""

    def __init__(self, executor: ServedCommand, program: Program) -> None:
        self._executor, self._program = executor, program
        self._ask, resources = keeper.borrowed(executor.launch), contextlib.ExitStack()
        self._folder = folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        dropped = self._ask, folder, resources
        self._drop = weakref.finalize(self, _dropped[os.getpid()].append, dropped)
        manifest.write_links(program, resources.enter_context(executor.data_files(program)), folder)
        if options := executor.runtime_options():
            runtime_options.write(options, folder / runtime_options.FILE)
        self._request("load", LOAD_FAILED)
        executor.check_device(folder)
        self.ignores_options = executor.has_ignored_options(folder)

    def __call__(self, method: str, inputs: Sequence[Any]) -> Sequence[Any]:
        folder, values = self._folder, self._program.laid_out(method, inputs)
        # An earlier call's outputs must never pass for this one's.
        for path in folder.glob("output*"):
            path.unlink()
        lines = manifest.write_call(method, values, folder, "input")
        (folder / "call.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        self._request("call", RUN_FAILED)
        try:
            if (outputs := manifest.read_outputs(folder, "output")) is None:
                raise ValueError("reply came with no output.txt")
        except ValueError as error:
            raise Unreliable(f"the command's {error}") from None
        return outputs

    def unload(self) -> None:
        """A failure in freeing it is then its own case's."""
        self._drop()
        self._unload_dropped(RUN_FAILED)

    def _request(self, verb: str, status_of_failure: int) -> None:
        self._unload_dropped(status_of_failure)
        if (reply := self._ask(f"{verb} {self._folder}")).status:
            self._executor.fail(reply, status_of_failure, self._program, self._folder)

    def _unload_dropped(self, status_of_failure: int) -> None:
        while waiting := _dropped[os.getpid()]:
            ask, folder, resources = waiting.pop(0)
            with resources:
                if keeper.is_borrowed(ask) and (reply := ask(f"unload {folder}")).status:
                    command.fail(reply.status, reply.log, status_of_failure)


def _complaint(log: str) -> str:
    """As the bindings of 1.6 put it. Earlier ones give the cause only in their log."""
    *earlier, last = log.strip().splitlines() or [""]
    causes = [cause for cause in signature.complaints("\n".join(earlier)) if cause not in last]
    return f"{last}: {'; '.join(causes)}" if causes else last
