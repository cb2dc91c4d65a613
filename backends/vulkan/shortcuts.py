"""Vulkan's own shortcut: it exports its pattern graphs anew for each program and each partition."""

import functools
from collections.abc import Callable
from typing import Any

from etconform.harness.shortcut import Shortcut

_PATTERNS = "executorch.backends.vulkan.patterns"


def _cache_patterns() -> None:
    """The backend means to, but registers the functions beneath their caches."""
    from executorch.backends.vulkan.patterns import fusable_patterns

    for entry in fusable_patterns.values():
        if entry.get_graphs_fn:
            entry.get_graphs_fn = _cached(entry.get_graphs_fn)


def _cached(export: Callable[[], Any]) -> Callable[[], Any]:
    from etconform.harness.patches.registrations import decompositions_are_stock

    remembered = functools.cache(export)
    # A case's own decompositions make other patterns.
    return lambda: remembered() if decompositions_are_stock() else export()


SHORTCUTS = [
    Shortcut(
        _cache_patterns,
        [f"{_PATTERNS}{module}:" for module in ("", ".pattern_registry", ".rope", ".rope_hf")],
        {"da1d98320767"},
    )
]
