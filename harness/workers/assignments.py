"""Carries what a program has assigned to its modules and classes over to a new interpreter.

Pickling names a class, so the worker would import it afresh, and judge the model as it was written.
"""

import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from etconform.harness.workers.pickling import is_importable

# An owner, which is a module or a class, one of its names, and the value that this has here.
Assignment = tuple[Any, str, Any]

_PLAIN = (bool, int, float, str, type(None))
_NOT_FOLLOWED = ("etconform", *sys.stdlib_module_names)


def behind(model: Any) -> list[Assignment]:
    """Of its classes, and of the globals that their code reads."""
    parts = list(model.modules()) if hasattr(model, "named_modules") else []
    classes = dict.fromkeys(kind for part in parts for kind in type(part).__mro__)
    waiting: list[Assignment] = [(None, "", model)]
    waiting += [(c, *item) for c in classes if _is_followed(c) for item in vars(c).items()]
    found, seen = {}, set()
    for owner, name, value in waiting:
        if (
            owner
            and _is_named(owner)
            and not name.startswith("__")
            and _may_be_assigned(owner, name, value)
        ):
            found[owner, name] = value
        if isinstance(value, FunctionType) and value not in seen and not _is_torchs(value):
            seen.add(value)
            waiting += _globals_of(value)
    return [(*place, value) for place, value in found.items()]


def make(assignments: Iterable[Assignment]) -> None:
    for owner, name, value in assignments:
        setattr(owner, name, value)


def _may_be_assigned(owner: Any, name: str, value: Any) -> bool:
    """Whether a new import could give something else."""
    if not isinstance(value, FunctionType):
        return _is_plain(value)
    home = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    is_at_home = (value.__globals__.get("__name__"), value.__name__) == (home, name)
    # A decorator's work is done again on import.
    return not (is_at_home or hasattr(value, "__wrapped__") or _is_torchs(value))


def _is_named(owner: Any) -> bool:
    """Any other is pickled whole, with all that it holds."""
    if isinstance(owner, ModuleType):
        return owner.__name__ != "__main__" and is_importable(owner)
    module = sys.modules.get(owner.__module__)
    return getattr(module, owner.__qualname__, None) is owner and _is_named(module)


def _is_plain(value: Any) -> bool:
    return type(value) in _PLAIN or (type(value) in (tuple, list) and all(map(_is_plain, value)))


def _globals_of(function: FunctionType) -> Iterator[Assignment]:
    """With what it reads of the modules among them, such as `config.SCALE`."""
    home = sys.modules.get(function.__globals__.get("__name__", ""))
    names = set(_names_in(function.__code__))
    modules = [v for n, v in function.__globals__.items() if n in names and type(v) is ModuleType]
    for module in (home, *modules):
        if module and _is_followed(module) and module.__name__.partition(".")[0] != "torch":
            yield from ((module, n, vars(module)[n]) for n in sorted(names & vars(module).keys()))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_followed(owner: Any) -> bool:
    name = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    return name.partition(".")[0] not in _NOT_FOLLOWED


def _is_torchs(function: FunctionType) -> bool:
    return function.__globals__.get("__name__", "").partition(".")[0] in ("torch", *_NOT_FOLLOWED)
