"""Copies a flow's functions out as source."""

import ast
import functools
import inspect
import linecache
from types import ModuleType
from typing import Any


class CannotCopy(Exception):
    """A part of the flow has no source that stands by itself."""


class Copier:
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
        value = _uncached(value)
        if isinstance(value, functools.partial):
            return f"lambda: {self.call(value)}"
        if inspect.isfunction(value) and value.__name__ == "<lambda>":
            return f"({self._function(value)})"
        if inspect.isfunction(value) or inspect.isclass(value):
            self._define(value.__name__, value)
            return str(value.__name__)
        try:
            ast.literal_eval(repr(value))
        except (ValueError, SyntaxError):
            raise CannotCopy(f"the flow holds a {type(value).__name__}") from None
        return repr(value)

    def _define(self, name: str, value: Any) -> None:
        value = _uncached(value)
        if name in self._values and self._values[name] is value:
            return
        if name in self._values or name in ("model", "Model", "inputs", "main", "aten"):
            raise CannotCopy(f"the name {name} would stand for two things")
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
            raise CannotCopy(f"the flow's {name} is not a plain function")
        else:
            self.blocks[name] = f"{name} = {self._spelt(value)}"

    def _function(self, function: Any) -> str:
        tree = _tree(function)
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


def _uncached(value: Any) -> Any:
    """Its source has the decorator."""
    return value.__wrapped__ if hasattr(value, "cache_info") else value


def _tree(function: Any) -> ast.AST:
    code = function.__code__
    nodes = ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
    kind = ast.Lambda if function.__name__ == "<lambda>" else ast.FunctionDef
    found = [
        node
        for node in nodes
        if isinstance(node, kind)
        and code.co_firstlineno in (n.lineno for n in [node, *getattr(node, "decorator_list", ())])
    ]
    if len(found) != 1 or code.co_freevars:
        raise CannotCopy(f"the flow's {function.__name__} has no source of its own")
    return found[0]
