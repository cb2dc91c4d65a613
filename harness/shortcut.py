"""A shortcut: a patch inside torch or ExecuTorch that saves time and changes no program.

It knows the source of what it replaces by a digest, and steps aside from any other. To admit a
new release, read what changed, add the new digest, and run //tools/benchmarks:identity.
"""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

STOCK_PACKAGES = ("torch", "torchao", "torchgen", "executorch")

# A forked process inherits these along with the patches.
_applied: dict[Callable[[], None], str] = {}
_declined: dict[Callable[[], None], str] = {}


@dataclass(frozen=True)
class Shortcut:
    """`relies_on` names, as "module:attribute", all whose behaviour `apply` assumes.

    It is not taken while `--cover` measures any of that, unless it `skips_only_idle_code`: the
    stock code still runs for each graph that it could change.
    """

    apply: Callable[[], None]
    relies_on: Sequence[str]
    digests: Collection[str]
    skips_only_idle_code: bool = False

    @property
    def name(self) -> str:
        """What results call it."""
        return getattr(self.apply, "__name__", type(self.apply).__name__).lstrip("_")

    def digest(self) -> str | None:
        """None if any of it is absent, or a plugin has patched it."""
        try:
            found = {name: pkgutil.resolve_name(name) for name in self.relies_on}
            sources = [inspect.getsource(found[name]) for name in self.relies_on]
        except (ImportError, AttributeError, OSError, TypeError):
            return None
        for name, code in found.items():
            # The source shows neither a wrapper nor a method that was assigned later.
            members = vars(code).values() if inspect.isclass(code) else [code]
            if not all(is_stock(member, _package(name)) for member in members):
                return None
        return hashlib.sha256("".join(sources).encode()).hexdigest()[:12]

    def take(self) -> bool:
        """Applies it if it fits, once in a process, and says whether it is in force."""
        if self.apply in _applied:
            return True
        if self.digest() not in self.digests:
            _declined[self.apply] = self.name
            return False
        self.apply()
        _applied[self.apply] = self.name
        return True


def taken() -> list[str]:
    """The names of those that are in force in this process. None can be undone."""
    return sorted(set(_applied.values()))


def stepped_aside() -> list[str]:
    """The names of those that this process was to take, and that do not fit what is installed."""
    return sorted({name for apply, name in _declined.items() if apply not in _applied})


def is_stock(function: Any, *packages: str) -> bool:
    """False for a Python function from outside torch, ExecuTorch, Python and `packages`."""
    # Not `__module__`, which a wrapper copies from what it wraps.
    module = getattr(getattr(function, "__func__", function), "__globals__", {}).get("__name__")
    package = _package(module or "builtins")
    return package in (*STOCK_PACKAGES, *packages) or package in sys.stdlib_module_names


def _package(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def has_operator(module: Any, name: str) -> bool:
    """Whether a graph module calls it. A pattern that needs an absent operator cannot match."""
    return any(getattr(node.target, "__name__", "") == name for node in module.graph.nodes)
