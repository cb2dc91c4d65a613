"""What a case may leave behind in its process, which would then be unfit for another."""

import functools
import itertools
import os
import sys
from typing import Any

from etconform.harness.patches import private
from etconform.harness.shortcut import STOCK_PACKAGES


class Traces:
    """From when it is made. A user's code may also edit a backend's tables, as a workaround."""

    def __init__(self, of_users_code: bool) -> None:
        self._tables = _backends_tables() if of_users_code else []
        self._functions, self._state = stock_functions(), _state()
        self._paths, self._modules = sys.path[:], len(sys.modules)

    def is_spoilt(self) -> bool:
        """Call after each case. It puts `sys.path` back."""
        sys.path[:] = self._paths
        before, self._modules = self._modules, len(sys.modules)
        return _state() != self._state or _has_helpers(before)

    def is_patched(self) -> bool:
        """Whether a function of torch or ExecuTorch has been replaced. This takes longer."""
        if any(_contents(space.get(name)) != before for space, name, before in self._tables):
            return True
        return not all(before.items() <= now.items() for before, now in self._functions)


@functools.cache
def stock_functions() -> list[tuple[dict[str, Any], Any]]:
    """Those of each module and class, beside the namespace that they must still be in."""
    modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in STOCK_PACKAGES]
    spaces = [
        object.__getattribute__(module, "__dict__") for module in modules if module is not None
    ]
    classes = {id(v): v for space in spaces for v in space.values() if issubclass(type(v), type)}
    spaces += map(vars, classes.values())
    return [({k: v for k, v in space.items() if callable(v)}, space) for space in spaces]


def _backends_tables() -> list[tuple[Any, str, object]]:
    """Each value of a backend's modules and their classes: its namespace, name and contents."""
    modules = [m for name, m in sys.modules.items() if name.startswith("executorch.backends.")]
    spaces: list[Any] = [vars(module) for module in modules if module is not None]
    classes = (v for space in spaces for v in space.values() if issubclass(type(v), type))
    spaces += [vars(c) for c in set(classes) if c.__module__.startswith("executorch.backends.")]
    named = ((space, name) for space in spaces for name in space if not name.startswith("__"))
    # A private number is the backend's own counter.
    kept = ((s, name) for s, name in named if not (name[0] == "_" and type(s[name]) is int))
    return [(space, name, _contents(space[name])) for space, name in kept]


def _contents(value: Any) -> object:
    """By identity, since a tensor has no plain equality."""
    if type(value) is dict:
        return [(id(key), id(item)) for key, item in value.items()]
    return list(map(id, value)) if type(value) in (list, set) else id(value)


def _state() -> list[object]:
    """What else a case is likely to change."""
    state: list[object] = [os.getcwd(), dict(os.environ)]
    if torch := sys.modules.get("torch"):
        state += [
            *private.registrations(),
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
            torch.is_autocast_enabled("cpu"),
            torch.get_float32_matmul_precision(),
            torch.backends.mkldnn.enabled,
        ]
    return state


def _has_helpers(modules_before: int) -> bool:
    """A module of the user's may keep state, and another folder may have one of its name."""
    new = itertools.islice(reversed(sys.modules), max(0, len(sys.modules) - modules_before))
    libraries = ("etconform", "sympy", "numpy", "cloudpickle")
    known = (*STOCK_PACKAGES, *sys.stdlib_module_names, *libraries)
    return any(
        not n.startswith("etconform_file_") and n.partition(".")[0] not in known for n in new
    )
