"""Runs cases for a program of the user's, in a flow's process that stays warm between them.

That process is a new interpreter: a fork of one that has run torch on several threads may hang.
"""

import functools
import gc
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import types
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle

import etconform
from etconform.harness import machine
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.running.runner import START_SECONDS
from etconform.harness.settings import Settings


class Service:
    """One flow's process. It ends with `close`, or with this one."""

    def __init__(self, flow: Flow) -> None:
        greeting = _pickled(flow)
        ours, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        paths = [*_paths(), str(Path(etconform.__file__).parents[1])]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as s; s.serve({theirs.fileno()})"],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())
        self._greeting: bytes | None = greeting

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, name: str, case: Case, settings: Settings) -> Result:
        # The case is opened by a worker, since that runs the user's code.
        request = (_paths(), os.getcwd(), name, _pickled(case), settings)
        try:
            if self._greeting:
                self._connection.send_bytes(self._greeting)
                self._greeting = None
            self._connection.send(request)
            if not self._connection.poll(START_SECONDS + 2 * settings.timeout):
                raise EOFError
            return self._connection.recv()
        except (EOFError, OSError):
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.close()
            raise UsageError(f"the flow's process died: {last_words}") from None
        except BaseException:
            # Its answer would be taken for that of the next case.
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._log.close()


def serve(descriptor: int) -> None:
    """The main of the flow's process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    machine.use_one_thread()
    gc.disable()
    from etconform.harness.running import host

    connection = Connection(descriptor)
    flow = connection.recv()
    host.start(flow, Settings(), warm=True)
    while True:
        try:
            paths, folder, name, case, settings = connection.recv()
        except EOFError:
            return
        sys.path += [path for path in paths if path not in sys.path]
        os.chdir(folder)
        build: Callable[[], Case] = functools.partial(pickle.loads, case)
        [(_, result)] = host.results([NamedCase(name, build)], flow, settings)
        connection.send(result)


def _paths() -> list[str]:
    return list(map(os.path.abspath, sys.path))


def _pickled(value: Any) -> bytes:
    with io.BytesIO() as file:
        try:
            _Pickler(file).dump(value)
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
            raise UsageError(
                f"cannot send this {type(value).__name__} to a worker: {why}"
            ) from None
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Sends the code of what the other process could not import, such as a test's own classes."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | types.FunctionType):
            module = sys.modules.get(getattr(value, "__module__", None) or "")
            if module and not _is_importable(module):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


@functools.cache
def _is_importable(module: types.ModuleType) -> bool:
    top, file = module.__name__.partition(".")[0], getattr(module, "__file__", None)
    if not file or top in ("etconform", "torch", *sys.stdlib_module_names):
        return True
    for finder in sys.meta_path:
        if spec := finder.find_spec(top, None):
            homes = spec.submodule_search_locations or [spec.origin or ""]
            return any(Path(file).resolve().is_relative_to(Path(h).resolve()) for h in homes)
    return False
