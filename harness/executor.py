"""The interface behind the `load` and `run` stages, and ExecuTorch's own runtime."""

import ctypes
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from etconform.harness import data_files, machine, runtime_options
from etconform.harness.errors import UsageError
from etconform.harness.patches import private
from etconform.harness.result import PYTHON_RUNTIME
from etconform.harness.runtime_options import Options, Value

# Takes a method's name and its flat inputs. Gives the inputs that it changed, then its outputs.
Loaded = Callable[[str, Sequence[Any]], Sequence[Any]]

# The name of the drawn input set whose tensors are not contiguous.
STRIDED = "strided"
_VERSION = machine.version("executorch") or ""
_SETS_OPTIONS = not _VERSION.startswith("1.5.")


class Call(Protocol):
    """One input set for one method."""

    @property
    def name(self) -> str: ...

    @property
    def method(self) -> str: ...

    def leaves(self) -> list[Any]: ...


@dataclass(frozen=True)
class Program:
    """A `.pte` file. `lowered` has each method's graph, for an executor that reads them.

    `calls` are those that will be made, in order, for an executor that makes them all at once.
    After a failure the program is loaded again, and they start at `first_call`.
    `data_files` are the `.ptd` files that it must be loaded with.
    `kernels` and `backends` are those that it is known to need.
    """

    path: Path
    methods: Sequence[str]
    lowered: dict[str, Any] | None = None
    calls: Sequence[Call] = ()
    first_call: int = 0
    data_files: tuple[Path, ...] = ()
    kernels: Collection[str] = ()
    backends: Sequence[str] = ()

    def laid_out(self, method: str, inputs: Sequence[Any]) -> list[Any]:
        """As raw values, in the order in memory that the method was exported with."""
        from etconform.harness.verdict import raw

        example = iter(next(call for call in self.calls if call.method == method).leaves())
        return [raw.laid_out_like(value, next(example, None)) for value in inputs]


class CannotRun(Exception):
    """The executor has no means to run this program, which then ends as `LOWERED_ONLY`."""


class NoKernel(Exception):
    """The program leaves operators to the runtime that it has no kernels for."""

    def __init__(self, operators: list[str]) -> None:
        super().__init__(f"no portable kernel for {', '.join(operators)}")
        self.operators = operators


class Unreliable(Exception):
    """The executor itself failed, so nothing was learnt of the program."""


class Executor:
    """Loads and runs programs. `name` goes into every result."""

    name: str
    # Whether it needs `Program.lowered`, which costs a copy.
    reads_graphs = False
    # Whether its inputs must be torch's tensors. Else they may be `RawTensor`s.
    needs_torch = True
    # Whether a loaded program takes calls that are not among `Program.calls`.
    takes_further_calls = False

    def keeps_strides(self) -> bool:
        """Whether a strided input reaches the program as it is. A simulator lays it out anew."""
        return not self.reads_graphs

    def platform(self) -> str | None:
        """That which runs the programs, if it is known."""
        return machine.platform_name()

    def features(self) -> Sequence[str]:
        """Those of the processor that its runtime has detected, if it tells."""
        return ()

    def has_half_arithmetic(self) -> bool:
        """Whether its processor computes in float16 itself, and flushes subnormals as it goes."""
        return "fp16arith" in self.features()

    def runtime_options(self) -> Options:
        """Those that it sets before it loads a program."""
        return {}

    def asking_for(self, options: Options) -> "Executor":
        """With these runtime options too, if it sets any."""
        return self

    def why_not(self) -> str | None:
        """The reason that it runs nothing on this machine, if so."""
        return None

    def why_not_delegate(self, backend: str) -> str | None:
        """The reason that it cannot run this backend's partitions, if it knows of one."""
        return None

    def lacking(self, operators: Collection[str]) -> list[str]:
        """Those of a program's operators for which it has no kernel."""
        return []

    def load(self, program: Program) -> Loaded:
        raise NotImplementedError

    def inputs_of_call(self, program: Program, call: Call) -> Sequence[Any]:
        return call.leaves()


def why_not(executor: Executor | None) -> str | None:
    try:
        return executor.why_not() if executor else "nothing here can run its programs"
    except UsageError:
        raise
    except Exception as error:
        raise Unreliable(f"the executor failed: {type(error).__name__}: {error}") from error


@dataclass(frozen=True)
class PythonRuntime(Executor):
    """ExecuTorch's runtime, through its bindings. `needs` is a delegate that it may lack.

    `libraries` gives those that the delegate opens, by the name that it asks for. The C++ runner
    and `replay` need them, since neither calls the flow's `prepare`. `delegate` gives a shared
    library that registers the delegate as it is loaded, if the runtime was built without it.

    `options` are set where the runtime has the backend and can. Those that were `asked` for must
    be. A key with no `Backend.` before it is one of `needs`.
    """

    needs: str | None = None
    name: str = PYTHON_RUNTIME
    libraries: Callable[[], Mapping[str, Path]] = dict
    threads: int = field(default=1, kw_only=True)
    delegate: Callable[[], Path] | None = field(default=None, kw_only=True)
    options: Options = field(default_factory=dict, kw_only=True, hash=False)
    asked: Options = field(default_factory=dict, kw_only=True, hash=False)
    takes_further_calls = True

    @property
    def chosen_options(self) -> dict[str, Value]:
        both = (*self.options.items(), *self.asked.items())
        return {key if "." in key else f"{self.needs}.{key}": value for key, value in both}

    def runtime_options(self) -> Options:
        return self.chosen_options if _SETS_OPTIONS else {}

    def asking_for(self, options: Options) -> "PythonRuntime":
        return replace(self, asked={**self.asked, **options})

    def features(self) -> Sequence[str]:
        return machine.arm_features()

    def set_options(self) -> None:
        registry = self._runtime().backend_registry
        for backend, options in runtime_options.by_backend(self.runtime_options()).items():
            try:
                if backend in registry.registered_backend_names:
                    runtime_options.apply(registry, backend, options)
                elif backend in runtime_options.by_backend(self.asked):
                    raise LookupError(f"this runtime has no {backend}")
            except (RuntimeError, LookupError, TypeError, ValueError) as error:
                raise Unreliable(f"cannot set the runtime options: {error}") from None

    def why_not(self) -> str | None:
        return self.why_not_delegate(self.needs) if self.needs else None

    def why_not_delegate(self, backend: str) -> str | None:
        backends = sorted(self._runtime().backend_registry.registered_backend_names)
        if backend in backends:
            return None
        has = ", ".join(backends) or "none"
        return f"this ExecuTorch runtime was built without {backend}\nIts backends: {has}."

    def keeps_strides(self) -> bool:
        # Before 1.6, the bindings refuse a strided input.
        return not _VERSION.startswith("1.5.")

    def lacking(self, operators: Collection[str]) -> list[str]:
        return sorted(set(operators) - self._runtime().operator_registry.operator_names)

    def load(self, program: Program) -> Loaded:
        _use_threads(self.threads)
        self.set_options()
        with data_files.as_one(program.data_files) as data:
            loaded = self.open(program.path, data)
        if absent := set(program.methods) - loaded.method_names:
            raise LookupError(f"the program has no method {', '.join(sorted(absent))}")
        for method in program.methods:
            loaded.load_method(method)
        return lambda method, inputs: loaded.load_method(method).execute(inputs)

    def open(self, path: Path, data: Any) -> Any:
        return self._runtime().load_program(path, data_path=data)

    def inputs_of_call(self, program: Program, call: Call) -> Sequence[Any]:
        # A refusal is a finding where a case's author gave a strided input, but would fail nearly
        # every case on the set that we add.
        if call.name != STRIDED or self.keeps_strides():
            return call.leaves()
        from etconform.harness.verdict.raw import to_torch

        return list(map(to_torch, program.laid_out(call.method, call.leaves())))

    def _runtime(self) -> Any:
        from executorch.runtime import Runtime

        runtime = Runtime.get()
        if self.delegate:
            _load(self.delegate)
        return runtime


def with_usual_options(usual: Options, executor: Executor | None) -> Executor | None:
    if not isinstance(executor, PythonRuntime):
        return executor
    return replace(executor, options={**usual, **executor.options})


def with_asked_options(
    asked: Mapping[str, object], instead: str | None, executor: Executor | None
) -> Executor:
    """`instead` names what will run the programs in its place, if anything."""
    runtime = executor if isinstance(executor, PythonRuntime) else None
    if not (runtime or instead == "command"):
        raise UsageError("--runtime_option needs a flow that ExecuTorch's runtime runs")
    if not (_SETS_OPTIONS or instead):
        raise UsageError(f"executorch {_VERSION} sets no options from Python. Add --executor cpp")
    runtime = runtime or PythonRuntime()
    known = {name.partition(".")[2]: name for name in runtime.chosen_options}
    options = {}
    for key, value in asked.items():
        name = key if "." in key else f"{runtime.needs}.{key}" if runtime.needs else known.get(key)
        if not name or name.split() != [name] or "\n" in str(value):
            raise UsageError(f"--runtime_option takes Backend.key=value here, and not {key!r}")
        options[name] = runtime_options.parsed(value)
    return replace(runtime, asked=options)


@functools.cache
def _load(delegate: Callable[[], Path]) -> None:
    ctypes.CDLL(str(Path(delegate()).absolute()))


@functools.lru_cache(maxsize=1)
def _use_threads(count: int) -> None:
    """Only when it changes: a program that is still loaded holds on to the old pool."""
    private.reset_threadpool(count)
