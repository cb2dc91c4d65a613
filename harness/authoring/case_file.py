"""Users' Python files: cases, and the flows that they may bring."""

import ast
import difflib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import BadCase
from etconform.harness.flow import Flow
from etconform.harness.patches import private
from etconform.harness.shortcut import is_stock

_FUNCTION = FunctionType | BuiltinFunctionType
_NAMES = ("model", "inputs", "kwargs", "dynamic_shapes", "more_inputs", "calibration_inputs",
          "methods", "calls", "export", "flow", "metric")  # fmt: skip
# `more_input` and `Inputs` are this near, and `export_model` and `test_inputs` are not.
_NEAR = 0.8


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
        """Whether it has no `model`. One that cannot be read may be a case."""
        statements, names = self._statements(), ("model", "*")
        return statements is not None and not any(_defines(s, n) for s in statements for n in names)

    def _statements(self) -> list[ast.stmt] | None:
        try:
            return list(_at_top_level(ast.parse(self.path.read_bytes())))
        except (OSError, SyntaxError, ValueError):
            return None

    def ready_flow(self, options: dict[str, str]) -> Flow:
        file = import_file(self.path)
        has_export = hasattr(file, "export") and any(map(_defines_export, self._statements() or ()))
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

        import_file(self.path)
        self._check_names()
        self._check_stars()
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
            metric=metric
            if is_a_metric(metric := vars(import_file(self.path)).get("metric"))
            else None,
        )

    def _check_names(self) -> None:
        """What nothing uses, and is nearly one of ours, was meant for us."""
        tree = ast.parse(self.path.read_bytes())
        used = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
        values = vars(import_file(self.path))
        for statement in _at_top_level(tree):
            exempt = used - {"export"} if _takes_more(statement) else used
            for name in _bound_by(statement) - exempt:
                if reason := _why_ignored(name, values.get(name), statement):
                    raise BadCaseFile(
                        f"{self.path} defines {name}, which would be ignored: {reason}. "
                        f"If it is not meant for etconform, call it _{name}"
                    )

    def _check_stars(self) -> None:
        """Its flow is chosen from its source, where `import *` does not say what it brings."""
        statements, values = self._statements() or [], vars(import_file(self.path))
        for name in ("export", "flow"):
            value, is_bound = values.get(name), any(_defines(s, name) for s in statements)
            is_users = isinstance(value, FunctionType) and not is_stock(value)
            if is_users and not is_bound:
                raise BadCaseFile(f"{self.path} would have its {name}() ignored: import it by name")

    def _calls(self) -> list[tuple[str, tuple[Any, ...]]]:
        # A file may have a variable of this name.
        calls = self._call("calls") if callable(vars(import_file(self.path)).get("calls")) else []
        if reason := why_not_calls(calls):
            raise BadCaseFile(f"calls() in {self.path} {reason}")
        return [(name, tuple(inputs)) for name, inputs in calls]

    def _call(self, name: str) -> Any:
        function = getattr(import_file(self.path), name, None)
        if function is not None and not callable(function):
            advice = f"If it is not meant for etconform, call it _{name}"
            raise BadCaseFile(f"{name} in {self.path} must be a function. {advice}")
        if function is None:
            raise BadCaseFile(f"{self.path} does not define {name}()")
        return function()

    def _optional(self, name: str) -> Any:
        return self._call(name) if hasattr(import_file(self.path), name) else None

    def _tuple(self, what: str, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, tuple | list):
            raise BadCaseFile(f"{what} in {self.path} must be a tuple, not {_kind(value)}")
        return tuple(value)


def is_a_metric(value: Any) -> bool:
    try:
        inspect.signature(value).bind("got", "expected")
    except TypeError:
        return False
    except ValueError:
        # A built-in function, such as torch.cosine_similarity, may not tell.
        pass
    return True


def why_not_calls(calls: Any) -> str | None:
    for call in calls if isinstance(calls, list | tuple) else [None]:
        match call:
            case (str(), tuple() | list()):
                continue
        return 'must be a list of methods and their inputs, such as [("decode", (x,))]'
    return None


def _at_top_level(node: ast.AST) -> Iterator[ast.stmt]:
    """Those under an `if`, a `try` or a `with` too."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.expr):
            yield from _at_top_level(child)


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name for alias in aliases}
        case ast.Assign(targets=targets):
            nodes = (node for target in targets for node in ast.walk(target))
            return {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
        case ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _defines(statement: ast.stmt, name: str) -> bool:
    return name in _bound_by(statement)


def _why_ignored(name: str, value: Any, statement: ast.stmt) -> str:
    if name == "export" and isinstance(statement, ast.FunctionDef):
        return "" if _defines_export(statement) else "it must take a module and its inputs"
    if name == "metric" and callable(value) and not is_a_metric(value):
        return "it must take the program's output and the model's"
    if name == "calls" and value and not callable(value):
        return "it must be a function"
    if name in _NAMES or name.startswith("_") or not isinstance(value, FunctionType):
        return ""
    nearest = difflib.get_close_matches(name.lower(), _NAMES, n=1, cutoff=_NEAR)
    return f"a case file's function is {nearest[0]}()" if nearest else ""


def _takes_more(statement: ast.stmt) -> bool:
    """As an export script's own `export(module, inputs, path)` does."""
    return isinstance(statement, ast.FunctionDef) and len(statement.args.args) > 2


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

    def draw(given: torch.Tensor) -> torch.Tensor:
        if not given.is_floating_point() or not (finite := given[given.isfinite()]).numel():
            return given.clone()
        return torch.rand_like(given) * (finite.max() - finite.min()) + finite.min()

    return tuple(private.pytree.tree_map_only(torch.Tensor, draw, inputs))
