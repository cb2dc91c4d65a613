"""Finds the backend's Python from a flow, and says which of its branches a case reached."""

import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.scheduling import host
from etconform.harness.settings import Settings
from etconform.harness.workers import reach

_BACKENDS = "executorch.backends."
# With no backend, this is what lowers.
_CORE = "executorch.exir"


def files(flow: Flow, packages: Sequence[str], settings: Settings, _: Any = None) -> list[str]:
    """Those of the packages, or else of the flow's own. It makes the flow's parts."""
    near = [*(plugin.absolute().parent for plugin in settings.plugins), Path.cwd()]
    if packages:
        return sorted({file for package in packages for file in reach.files_of(package, near)})
    found = set[str]()
    for name in _modules(flow, settings) or [_CORE]:
        depth = 3 if name.startswith(_BACKENDS) else 2 if name.startswith("executorch.") else 1
        package = ".".join(name.split(".")[:depth])
        module = sys.modules.get(package)
        if module and not hasattr(module, "__path__"):
            found.add(str(Path(str(module.__file__)).resolve()))
        elif package != "etconform":
            found.update(reach.files_of(package, near))
    return sorted(found) or reach.files_of(_CORE)


def _modules(flow: Flow, settings: Settings) -> list[str]:
    parts: list[Any] = []
    # The cases will meet the same error.
    with contextlib.suppress(Exception):
        parts += flow.partitioners() if flow.partitioners else []
        parts += [flow.quantizer()] if flow.quantizer else []
        # The guard wraps a quantizer.
        parts = [getattr(part, "inner", part) for part in parts]
    if parts or not flow.delegates:
        return [type(part).__module__ for part in parts]
    # A vendor's function lowers, and only what that imports says whose it is.
    host.warm_up(flow, settings)
    return [name for name in sys.modules if name.startswith(_BACKENDS)]


def labelled(case: NamedCase, label: str) -> NamedCase:
    """What it reaches can then be told from the rest."""
    return replace(case, build=functools.partial(_built, label, case.build))


def arcs(label: str) -> set[reach.Arc]:
    scope = reach.scope()
    assert scope
    return {(file, *arc) for file, found in reach.saved(scope, label).items() for arc in found}


def _built(label: str, build: Callable[[], Case]) -> Case:
    reach.label(label)
    return build()
