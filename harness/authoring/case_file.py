"""Users' Python files: cases, and the flows that they may bring."""

import ast
import importlib.util
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import BadCase
from etconform.harness.flow import Flow

_FUNCTION = FunctionType | BuiltinFunctionType


class BadCaseFile(BadCase):
    """The file does not have the form of a case file."""


def import_file(path: Path) -> ModuleType:
    """Imports a file once, under a name of its own. It may import the files beside it."""
    path = path.absolute()
    name = f"etconform_file_{path.stem.replace('.', '_')}"
    if name in sys.modules and sys.modules[name].__file__ == str(path):
        return sys.modules[name]
    if not path.is_file():
        raise BadCaseFile(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise BadCaseFile(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    # Not through the loader, whose bytecode cache can outlive an edit made within a second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


@dataclass(frozen=True)
class CaseFile:
    """`random_inputs` asks for that many more input sets, drawn like the file's own."""

    path: Path
    random_inputs: int = 0

    def named_case(self) -> NamedCase:
        return NamedCase(self.path.stem, self.case, file=self.path.absolute())

    def has_flow(self) -> bool:
        """Read from the source: only a worker may run a user's code."""
        return any(_defines(s, "flow") or _defines_export(s) for s in self._statements() or ())

    def is_a_helper(self) -> bool:
        """Whether it has no function of a case file's. One that cannot be read may be a case."""
        statements, names = self._statements(), ("model", "inputs", "calls", "*")
        return statements is not None and not any(_defines(s, n) for s in statements for n in names)

    def _statements(self) -> list[ast.stmt] | None:
        try:
            return ast.parse(self.path.read_bytes()).body
        except (OSError, SyntaxError, ValueError):
            return None

    def ready_flow(self, options: dict[str, str]) -> Flow:
        file, statements = import_file(self.path), ast.parse(self.path.read_bytes()).body
        has_export = any(map(_defines_export, statements))
        flow = Flow("export") if has_export and not hasattr(file, "flow") else self._call("flow")
        if not isinstance(flow, Flow):
            raise BadCaseFile(f"flow() in {self.path} must return a Flow, not {_kind(flow)}")
        if has_export and not flow.export:
            if flow.delegates:
                raise BadCaseFile(f"flow() and export() in {self.path} both lower. Keep one")
            flow = replace(flow, export=file.export)
        return flow.ready(options)

    def case(self) -> Case:
        import torch

        model = self._call("model")
        if not isinstance(model, torch.nn.Module | torch.export.ExportedProgram | _FUNCTION):
            raise BadCaseFile(f"model() in {self.path} must return a Module, not {_kind(model)}")
        calls, kwargs = self._calls(), self._optional("kwargs") or {}
        example: Any = isinstance(model, torch.export.ExportedProgram) and model.example_inputs
        if hasattr(import_file(self.path), "inputs") or not (calls or example):
            inputs = self._tuple("inputs()", self._call("inputs"))
        elif calls:
            inputs = ()
        else:
            inputs, kwargs = example[0], kwargs or example[1]
        more = [
            self._tuple("each of more_inputs()", a) for a in self._optional("more_inputs") or ()
        ]
        calibration = self._optional("calibration_inputs")
        if calibration is not None:
            calibration = [self._tuple("each of calibration_inputs()", a) for a in calibration]
        methods = self._optional("methods") or {}
        for name in methods:
            if not callable(getattr(model, name, None)):
                raise BadCaseFile(f"methods() in {self.path} names {name!r}, which the model lacks")
        if calls and not inputs:
            calls += [(name, drawn_like(a)) for name, a in calls * self.random_inputs]
        else:
            more += [drawn_like(inputs) for _ in range(self.random_inputs)]
        return Case(
            model,
            inputs,
            kwargs=kwargs,
            dynamic_shapes=self._optional("dynamic_shapes"),
            more_inputs=more,
            calibration_inputs=calibration,
            methods={name: self._tuple("each of methods()", a) for name, a in methods.items()},
            calls=calls,
        )

    def _calls(self) -> list[tuple[str, tuple[Any, ...]]]:
        # A file may have a variable of this name.
        calls = self._call("calls") if callable(vars(import_file(self.path)).get("calls")) else []
        if reason := why_not_calls(calls):
            raise BadCaseFile(f"calls() in {self.path} {reason}")
        return [(name, tuple(inputs)) for name, inputs in calls]

    def _call(self, name: str) -> Any:
        function = getattr(import_file(self.path), name, None)
        if not callable(function):
            raise BadCaseFile(f"{self.path} does not define {name}()")
        return function()

    def _optional(self, name: str) -> Any:
        return self._call(name) if hasattr(import_file(self.path), name) else None

    def _tuple(self, what: str, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, tuple | list):
            raise BadCaseFile(f"{what} in {self.path} must be a tuple, not {_kind(value)}")
        return tuple(value)


def why_not_calls(calls: Any) -> str | None:
    for call in calls if isinstance(calls, list | tuple) else [None]:
        match call:
            case (str(), tuple() | list()):
                continue
        return 'must be a list of methods and their inputs, such as [("decode", (x,))]'
    return None


def _defines(statement: ast.stmt, name: str) -> bool:
    named = getattr(statement, "names", None) or getattr(statement, "targets", [statement])
    return any(getattr(n, key, None) == name for n in named for key in ("name", "asname", "id"))


def _defines_export(statement: ast.stmt) -> bool:
    """A function of the user's that takes a module and inputs. PyTorch has an `export` too."""
    match statement:
        case ast.FunctionDef(name="export", args=args):
            count = len(args.posonlyargs + args.args)
            return count - len(args.defaults) <= 2 and (count >= 2 or bool(args.vararg))
        case ast.ImportFrom(module=origin, names=names):
            bound = any((alias.asname or alias.name) == "export" for alias in names)
        case ast.Assign(value=value):
            bound, origin = _defines(statement, "export"), ast.unparse(value)
        case _:
            return False
    return bound and str(origin).partition(".")[0] not in ("torch", "executorch")


def _kind(value: Any) -> str:
    return type(value).__name__


def drawn_like(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Floats are drawn within the range of the given ones. Integers may be indices, and stay."""
    import torch
    from torch.utils import _pytree as pytree

    def draw(given: torch.Tensor) -> torch.Tensor:
        if not given.is_floating_point() or not (finite := given[given.isfinite()]).numel():
            return given.clone()
        return torch.rand_like(given) * (finite.max() - finite.min()) + finite.min()

    return tuple(pytree.tree_map_only(torch.Tensor, draw, inputs))
