"""Makes a case file into a bug report that runs with torch and ExecuTorch alone.

The flow's own functions are copied into it, so a backend needs to do nothing for this.
"""

import ast
import functools
import inspect
import re
import textwrap
from dataclasses import replace
from types import ModuleType
from typing import Any

from etconform.harness import machine
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.reducer.case_source import CaseSource
from etconform.harness.reducer.sketch import Sketch
from etconform.harness.result import Result

_ERROR_LINES = 12


class _CannotCopy(Exception):
    """A part of the flow has no source that stands by itself."""


def report(source: CaseSource, sketch: Sketch, result: Result, flow: Flow) -> CaseSource:
    versions = ", ".join(f"{name} {machine.version(name)}" for name in ("executorch", "torch"))
    lines = [
        f"{result.result.name} in {result.stage}, on the flow {flow.name}.",
        f"{versions}, {machine.platform_name()}, {machine.processor()}",
        "",
        *(line[:200] for line in result.error.splitlines()[:_ERROR_LINES]),
    ]
    namespaces = {getattr(step.target, "namespace", "aten") for step in sketch.steps}
    if custom := sorted(namespaces - {"aten", "higher_order", "prims"}):
        lines += ["", f"Register the operators of {', '.join(custom)} before this runs."]
    try:
        main = f"\n\n{_main(sketch, result, flow)}"
    except _CannotCopy as reason:
        main = ""
        lines += ["", f"Run it with `etconform check`: {reason}."]
    head = "".join(f"# {_printable(line)}".rstrip() + "\n" for line in lines)
    return replace(source, code=f"{head}\n{source.code}{main}")


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def _main(sketch: Sketch, result: Result, flow: Flow) -> str:
    copier = _Copier()
    imports = ["from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower"]
    shapes = ", dynamic_shapes=dynamic_shapes()" if sketch.dynamic else ""
    body = [
        f"calls = [inputs(){', *more_inputs()' if sketch.calls[1:] else ''}]",
        "reference = model()",
        f"program = torch.export.export(model(), inputs(){shapes})",
    ]
    if flow.quantizes:
        imports.append("import executorch.kernels.quantized")
        body += _quantizing(flow, copier, imports)
        body += [f"program = torch.export.export(copy.deepcopy(reference), inputs(){shapes})"]
        imports.insert(0, "import copy")
    if flow.lower:
        imports[imports.index(next(i for i in imports if "exir" in i))] = "import types"
        methods = '{"forward": types.SimpleNamespace(program=program)}'
        body.append(f"edge = {copier.call(flow.lower, methods)}")
    else:
        chosen = copier.call(flow.partitioners) if flow.partitioners else None
        body += [
            "config = EdgeCompileConfig(_check_ir_validity=False)",
            f"edge = to_edge_transform_and_lower(program, partitioner={chosen}, "
            "compile_config=config)",
        ]
    final = copier.call(flow.serialize, "edge") if flow.serialize else "edge.to_executorch()"
    body.append(f"pte = {final}.buffer")
    if isinstance(flow.executor, PythonRuntime):
        imports.append("from executorch.runtime import Runtime")
        body += _running(result)
    else:
        runs_on = flow.executor.name if flow.executor else "a device"
        body.append(f'print(len(pte), "bytes. Running them needs", {runs_on!r})')
    main = "def main():\n" + textwrap.indent("\n".join([*imports, "", *body]), "    ")
    return "\n\n\n".join(
        [*copier.blocks.values(), main, 'if __name__ == "__main__":\n    main()\n']
    )


def _quantizing(flow: Flow, copier: "_Copier", imports: list[str]) -> list[str]:
    graph = "program.module(check_guards=False)"
    if flow.quantize:
        calibrate = "lambda prepared: [prepared(*call) for call in calls]"
        return [f"reference = {copier.call(flow.quantize, graph, calibrate)}"]
    imports.append("from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e")
    return [
        f"prepared = prepare_pt2e({graph}, {copier.call(flow.quantizer)})",
        "for call in calls:",
        "    prepared(*call)",
        "reference = convert_pt2e(prepared)",
    ]


def _running(result: Result) -> list[str]:
    budgets = [float(budget) for budget in re.findall(r", budget (\S+)", result.error)]
    allowed = f"atol={min(budgets)}, rtol=0, " if budgets and min(budgets) < float("inf") else ""
    return [
        'method = Runtime.get().load_program(pte).load_method("forward")',
        "for call in calls:",
        "    expected = reference(*(tensor.clone() for tensor in call))",
        "    expected = list(expected) if isinstance(expected, tuple) else [expected]",
        "    actual = method.execute(call)[-len(expected) :]",
        '    print("expected:", *expected, "actual:", *actual, sep="\\n")',
        f"    torch.testing.assert_close(actual, expected, {allowed}equal_nan=True)",
    ]


class _Copier:
    """Gathers the source of functions, with all that they name."""

    def __init__(self) -> None:
        self.blocks: dict[str, str] = {}
        self._values: dict[str, Any] = {}

    def call(self, function: Any, *arguments: str) -> str:
        if isinstance(function, functools.partial):
            keywords = (f"{key}={self._spelt(value)}" for key, value in function.keywords.items())
            return self.call(function.func, *map(self._spelt, function.args), *arguments, *keywords)
        return f"{self._spelt(function)}({', '.join(arguments)})"

    def _spelt(self, value: Any) -> str:
        if isinstance(value, functools.partial):
            return f"lambda: {self.call(value)}"
        if inspect.isfunction(value) or inspect.isclass(value):
            self._define(value.__name__, value)
            return str(value.__name__)
        try:
            ast.literal_eval(repr(value))
        except (ValueError, SyntaxError):
            raise _CannotCopy(f"the flow holds a {type(value).__name__}") from None
        return repr(value)

    def _define(self, name: str, value: Any) -> None:
        if name in self._values and self._values[name] is value:
            return
        if name in self._values or name in ("model", "Model", "inputs", "main", "aten"):
            raise _CannotCopy(f"the name {name} would stand for two things")
        self._values[name] = value
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if not str(home).startswith("etconform") and isinstance(value, ModuleType):
            self.blocks[name] = f"import {home}" + (f" as {name}" if name != home else "")
        elif not str(home).startswith("etconform") and hasattr(value, "__qualname__"):
            alias = f" as {name}" if name != value.__name__ else ""
            self.blocks[name] = f"from {home} import {value.__name__}{alias}"
        elif inspect.isfunction(value) and value.__qualname__ == name:
            self.blocks[name] = self._function(value)
        elif callable(value):
            raise _CannotCopy(f"the flow's {name} is not a plain function")
        else:
            self.blocks[name] = f"{name} = {self._spelt(value)}"

    def _function(self, function: Any) -> str:
        try:
            [tree] = ast.parse(inspect.getsource(function)).body
        except (OSError, SyntaxError, ValueError):
            tree = None
        if not isinstance(tree, ast.FunctionDef):
            raise _CannotCopy(f"the flow's {function.__name__} has no source of its own")
        for node in ast.walk(tree):
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef):
                node.returns = None
        local = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in function.__globals__.keys() - local:
                self._define(node.id, function.__globals__[node.id])
        return ast.unparse(tree)
