"""Serves the command protocol with the ExecuTorch of whichever interpreter runs this file.

That environment has nothing of etconform's installed, and may have Python 3.10.
Usage: python runtime_server.py [THREADS] --serve
"""

import contextlib
import importlib.util
import itertools
import json
import multiprocessing
import os
import platform
import runpy
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

LOAD_FAILED, RUN_FAILED, WRONG_USE = 10, 11, 2
# They register kernels as they are loaded. A build may lack either.
_KERNELS = ("kernels/quantized/*_aot_lib.*", "extension/llm/custom_ops/*_aot_lib.*")
# It needs only the standard library.
_OPTIONS = Path(__file__).absolute().parents[1] / "runtime_options.py"
_SCALARS: dict[str, Callable[..., Any]] = {
    "int": int,
    "float": float,
    "bool": lambda word: word == "1",
    "text": lambda *words: " ".join(words),
    "none": lambda: None,
}


class Refused(Exception):
    """The runtime would not take a program or a call."""


class Session:
    """The programs that are loaded, by their folders."""

    def __init__(self, threads: int) -> None:
        from executorch.extension.pybindings import portable_lib
        from executorch.runtime import Runtime

        portable_lib._unsafe_reset_threadpool(threads)
        self._runtime = Runtime.get()
        self._loaded: dict[Path, tuple[Any, dict[str, Any]]] = {}

    def answer(self, verb: str, folder: Path) -> int:
        try:
            {"load": self._load, "call": self._call, "unload": self._unload}[verb](folder)
        except Refused as error:
            print(" ".join(str(error).split()), flush=True)
            return LOAD_FAILED if verb == "load" else RUN_FAILED
        except Exception as error:
            print(f"{type(error).__name__}: {error}", flush=True)
            return WRONG_USE
        return 0

    def _load(self, folder: Path) -> None:
        self._describe(folder)
        self._set_options(folder)
        lines = _lines(folder / "manifest.txt")
        files = [folder / words[1] for words in lines if words[0] == "data"]
        if files[1:]:
            raise ValueError("ExecuTorch's Python runtime takes one data file")
        data = {"data_path": files[0]} if files else {}
        methods = [words[1] for words in lines if words[0] == "method"]
        program = _tried(self._runtime.load_program, folder / "program.pte", **data)
        if absent := set(methods) - set(program.method_names):
            raise Refused(f"the program has no method {', '.join(sorted(absent))}")
        self._loaded[folder] = program, {m: _tried(program.load_method, m) for m in methods}

    def _call(self, folder: Path) -> None:
        (_, method), *values = _lines(folder / "call.txt")
        inputs = [_value(words, folder) for words in values]
        outputs = _tried(self._loaded[folder][1][method].execute, inputs)
        lines = [_line(value, folder / f"output.{at}.bin") for at, value in enumerate(outputs)]
        (folder / "output.txt").write_text("".join(lines))

    def _unload(self, folder: Path) -> None:
        self._loaded.pop(folder, None)

    def _describe(self, folder: Path) -> None:
        lines = [f"platform {sys.platform}-{platform.machine()}"]
        lines += [f"backend {n}" for n in self._runtime.backend_registry.registered_backend_names]
        lines += [f"kernel {name}" for name in self._runtime.operator_registry.operator_names]
        (folder / "device.txt").write_text("\n".join(lines) + "\n")
        (folder / "package.txt").write_text("\n".join(sys.modules["executorch"].__path__))

    def _set_options(self, folder: Path) -> None:
        registry = self._runtime.backend_registry
        if (folder / "options.txt").exists() and hasattr(registry, "set_option"):
            options: dict[str, dict[str, Any]] = {}
            for backend, key, kind, *words in _lines(folder / "options.txt"):
                options.setdefault(backend, {})[key] = _SCALARS[kind](*words)
            apply = runpy.run_path(str(_OPTIONS))["apply"]
            for backend in options.keys() & set(registry.registered_backend_names):
                apply(registry, backend, options[backend])
            (folder / "options_set").touch()


class Forked:
    """A session in a fork, so that a crash or a reset does not cost the imports again."""

    def __init__(self, threads: int) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=self._serve, args=(threads, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def _serve(self, threads: int, connection: Connection) -> None:
        self._connection.close()
        session = Session(threads)
        with contextlib.suppress(EOFError):
            while True:
                connection.send(session.answer(*connection.recv()))

    def answer(self, verb: str, folder: Path) -> int:
        try:
            self._connection.send((verb, folder))
            return int(self._connection.recv())
        except (EOFError, OSError):
            self._process.join()
            status = self._process.exitcode or WRONG_USE
            return 128 - status if status < 0 else WRONG_USE

    def __del__(self) -> None:
        self._process.kill()
        self._process.join()


def _tried(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    try:
        return function(*args, **keywords)
    except Exception as error:
        raise Refused(str(error)) from None


def _lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines() if line]


def _value(words: list[str], folder: Path) -> Any:
    import torch

    if words[0] != "tensor":
        return _SCALARS[words[0]](*words[1:])
    shape, order = json.loads(words[2]), json.loads(words[3])
    stored = torch.empty([shape[dim] for dim in order], dtype=getattr(torch, words[1]))
    with (folder / words[4]).open("rb") as file:
        file.readinto(stored.view(-1).view(torch.uint8).numpy())
    return stored.permute([order.index(dim) for dim in range(len(order))])


def _line(value: Any, data: Path) -> str:
    import torch

    if value is None:
        return "none\n"
    if isinstance(value, (bool, int, float)):
        return f"{type(value).__name__} {value if isinstance(value, float) else int(value)}\n"
    tensor = torch.as_tensor(value)
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
    dense.view(-1).view(torch.uint8).numpy().tofile(data)
    shape, order = (str(list(dims)).replace(" ", "") for dims in (dense.shape, range(dense.dim())))
    return f"tensor {str(dense.dtype).removeprefix('torch.')} {shape} {order} {data.name}\n"


def _import_runtime() -> None:
    # Torch comes first, since the bindings of some releases cannot find its libraries.
    import torch

    # Older bindings take one warning from the compiler's package, whose import takes seconds.
    if compiler := importlib.util.find_spec("executorch.exir"):
        sys.modules[compiler.name] = importlib.util.module_from_spec(compiler)
        vars(sys.modules["executorch"])["exir"] = sys.modules[compiler.name]
    importlib.import_module("executorch.runtime")
    for folder, pattern in itertools.product(sys.modules["executorch"].__path__, _KERNELS):
        for library in Path(folder).glob(pattern):
            with contextlib.suppress(OSError):
                torch.ops.load_library(library)


def main(threads: int) -> None:
    # Its neighbours must not hide that environment's modules.
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(os.path.realpath(__file__))]
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = "1"
    _import_runtime()
    session: Session | Forked | None = None
    for request in sys.stdin:
        verb, _, folder = request.rstrip("\n").partition(" ")
        if verb == "reset":
            session, status = None, 0
        else:
            # Apple's libraries do not survive a fork.
            session = session or (Forked if sys.platform == "linux" else Session)(threads)
            status = session.answer(verb, Path(folder))
        print(f"etconform: {status}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1].isdecimal() else 1)
