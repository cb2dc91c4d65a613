"""The interface behind the `load` and `run` stages, and ExecuTorch's own runtime."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.result import PYTHON_RUNTIME

# Takes a method's name and its flat inputs. Gives the inputs that it changed, then its outputs.
Loaded = Callable[[str, Sequence[Any]], Sequence[Any]]


@dataclass(frozen=True)
class Program:
    """A `.pte` file. `lowered` has each method's graph, for an executor that reads them."""

    path: Path
    methods: Sequence[str]
    lowered: dict[str, Any] | None = None


class CannotRun(Exception):
    """The executor has no means to run this program, which then ends as `LOWERED_ONLY`."""


class Executor:
    """Loads and runs programs. `name` goes into every result."""

    name: str
    # Whether it needs `Program.lowered`, which costs a copy.
    reads_graphs = False

    def why_not(self) -> str | None:
        """The reason that it runs nothing on this machine, if so."""
        return None

    def lacking(self, operators: Collection[str]) -> list[str]:
        """Those of a program's operators for which it has no kernel."""
        return []

    def load(self, program: Program) -> Loaded:
        raise NotImplementedError


@dataclass(frozen=True)
class PythonRuntime(Executor):
    """ExecuTorch's runtime, through its bindings. `needs` is a delegate that it may lack."""

    needs: str | None = None
    name: str = PYTHON_RUNTIME

    def why_not(self) -> str | None:
        if self.needs and self.needs not in _runtime().backend_registry.registered_backend_names:
            return f"this ExecuTorch runtime was built without {self.needs}"
        return None

    def lacking(self, operators: Collection[str]) -> list[str]:
        return sorted(set(operators) - _runtime().operator_registry.operator_names)

    def load(self, program: Program) -> Loaded:
        from executorch.extension.pybindings import portable_lib

        # A worker has one core.
        portable_lib._unsafe_reset_threadpool(1)
        loaded = _runtime().load_program(program.path)
        if absent := set(program.methods) - loaded.method_names:
            raise LookupError(f"the program has no method {', '.join(sorted(absent))}")
        for method in program.methods:
            loaded.load_method(method)
        return lambda method, inputs: loaded.load_method(method).execute(inputs)


def _runtime() -> Any:
    from executorch.runtime import Runtime

    return Runtime.get()
