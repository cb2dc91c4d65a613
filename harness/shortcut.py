"""A shortcut: a patch inside torch or ExecuTorch that saves time and changes no program.

It knows the source of what it replaces by a digest, and steps aside from any other. To admit a
new release, read what changed, add the new digest, and run //tools/benchmarks:identity.
"""

import hashlib
import inspect
import pkgutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Shortcut:
    """`relies_on` names, as "module:attribute", all whose behaviour `apply` assumes."""

    apply: Callable[[], None]
    relies_on: Sequence[str]
    digests: Collection[str]

    @property
    def name(self) -> str:
        return self.apply.__name__.lstrip("_")

    def digest(self) -> str | None:
        try:
            sources = [inspect.getsource(pkgutil.resolve_name(name)) for name in self.relies_on]
        except (ImportError, AttributeError, OSError, TypeError):
            return None
        return hashlib.sha256("".join(sources).encode()).hexdigest()[:12]

    def take(self) -> bool:
        """Applies it if it fits, and says whether it did."""
        fits = self.digest() in self.digests
        if fits:
            self.apply()
        return fits


def has_operator(module: Any, name: str) -> bool:
    """Whether a graph module calls it. A pattern that needs an absent operator cannot match."""
    return any(getattr(node.target, "__name__", "") == name for node in module.graph.nodes)
