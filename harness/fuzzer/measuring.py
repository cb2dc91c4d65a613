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
    if packages:
        return reach.files_near(packages, settings.plugins)
    found = set[str]()
    for package in set(map(_package, _modules(flow, settings))) or [_CORE]:
        module = sys.modules.get(package)
        # A plugin's file has no name by which it could be found.
        if module and not hasattr(module, "__path__"):
            found.add(str(Path(str(module.__file__)).resolve()))
        else:
            found.update(reach.files_near([package], settings.plugins))
    return sorted(found)


def _modules(flow: Flow, settings: Settings) -> list[str]:
    parts: list[Any] = []
    # The cases will meet the same error.
    with contextlib.suppress(Exception):
        parts += flow.partitioners() if flow.partitioners else []
        parts += [flow.quantizer()] if flow.quantizer else []
    modules = [type(part).__module__ for part in parts]
    theirs = [name for name in modules if not name.startswith("etconform.")]
    if theirs == modules and not (flow.lower or flow.export):
        return theirs
    # Of a wrapper or a function, only what it imports says whose it is.
    host.warm_up(flow, settings)
    return theirs + [name for name in sys.modules if name.startswith(_BACKENDS)]


def _package(module: str) -> str:
    depth = 3 if module.startswith(_BACKENDS) else 2 if module.startswith("executorch.") else 1
    return ".".join(module.split(".")[:depth])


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
