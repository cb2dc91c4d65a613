"""Which branches of some packages are run, measured by coverage.py here and in every worker.

A worker is killed as soon as it has reported, or may crash. So it saves what it has reached
before each message, and only a fatal signal loses anything: that since the last one.
"""

import contextlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from etconform.harness.errors import UsageError

# A file, and a step from one of its lines to another. A negative line is an entry or an exit.
Arc = tuple[str, int, int]
# It tells our data files from those of the user's own tests.
CONTEXT = "etconform"
_TESTS = {"test", "tests"}


@dataclass(frozen=True)
class Scope:
    """The files to measure. Each process adds its arcs to `folder`, if there is one."""

    files: Sequence[str]
    folder: str = ""


class _Meter:
    def __init__(self, scope: Scope) -> None:
        import coverage

        self.scope, self.is_paused, self.label = scope, False, ""
        self.recent, self.unsaved, self.saved = set[Arc](), set[Arc](), set[Arc]()
        patterns = [re.sub(r"[][*]", "?", file) for file in scope.files]
        self.coverage = coverage.Coverage(None, branch=True, include=patterns, config_file=False)
        self.coverage.set_option("run:disable_warnings", ["no-data-collected", "already-imported"])
        self.coverage.start()

    def collect(self) -> None:
        data = self.coverage.get_data()
        arcs = {(file, *arc) for file in data.measured_files() for arc in data.arcs(file) or ()}
        if arcs:
            data.erase()
        self.recent |= arcs
        self.unsaved |= arcs - self.saved


# A forked worker inherits it, running.
_meter: _Meter | None = None


def files_of(package: str, also_in: Iterable[Path] = ()) -> list[str]:
    """Those of a package, less its tests, or of a module. Nothing is imported."""
    top, *inner = parts = package.split(".")
    spec = None
    if all(part.isidentifier() for part in parts):
        with contextlib.suppress(ValueError):
            spec = importlib.util.find_spec(top)
        spec = spec or importlib.machinery.PathFinder.find_spec(top, list(map(str, also_in)))
    found = [Path(spec.origin)] if spec and spec.origin and not inner else []
    for folder in (spec and spec.submodule_search_locations) or ():
        place = Path(folder, *inner)
        found += [place.with_suffix(".py")] if inner else []
        found += [f for f in place.rglob("*.py") if _TESTS.isdisjoint(f.relative_to(place).parts)]
    if files := sorted({str(f.resolve()) for f in found if f.suffix == ".py" and f.is_file()}):
        return files
    raise UsageError(f"there is no Python package or module named {package!r} to measure")


def files_near(packages: Iterable[str], plugins: Iterable[Path]) -> list[str]:
    """Of packages that are installed, beside a plugin or in the current folder."""
    near = [*(plugin.absolute().parent for plugin in plugins), Path.cwd()]
    return sorted({file for package in packages for file in files_of(package, near)})


def start(scope: Scope) -> None:
    """Measures this process from now on, and the workers that it starts."""
    global _meter
    _meter = _Meter(scope)
    # Else its lazy imports would pass for a case's.
    _meter.collect()


def stop() -> None:
    global _meter
    save()
    if _meter:
        _meter.coverage.stop()
    _meter = None


def scope() -> Scope | None:
    """What is being measured now."""
    return _meter.scope if _meter and not _meter.is_paused else None


def measures(module: str) -> bool:
    """Whether this module, which has been imported, is being measured."""
    file, now = getattr(sys.modules.get(module), "__file__", None), scope()
    return bool(file and now and os.path.realpath(file) in now.files)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Around work that is no case's."""
    if not _meter or _meter.is_paused:
        yield
        return
    _meter.coverage.stop()
    _meter.is_paused = True
    try:
        yield
    finally:
        _meter.is_paused = False
        _meter.coverage.start()


def taken() -> frozenset[Arc]:
    """What this process has run since the last call. Call it before a case and after."""
    if not _meter:
        return frozenset()
    _meter.collect()
    arcs, _meter.recent = frozenset(_meter.recent), set()
    return arcs


def label(word: str) -> None:
    """What this process saves from now on can be read apart from the rest."""
    if _meter:
        _meter.label = word


def save() -> None:
    # The data is in SQLite, which each thread would open anew.
    if not (
        _meter and _meter.scope.folder and threading.current_thread() is threading.main_thread()
    ):
        return
    _meter.collect()
    if not _meter.unsaved:
        return
    by_file = defaultdict(list)
    for file, *arc in _meter.unsaved:
        by_file[file].append(arc)
    with Path(_meter.scope.folder, f"{_meter.label}-{os.getpid()}").open("a") as part:
        part.write(f"\n{json.dumps(by_file)}")
    _meter.saved |= _meter.unsaved
    _meter.unsaved.clear()


def save_on_exit() -> None:
    """In a worker, whose case or backend may call `os._exit`."""
    leave = os._exit

    def save_and_leave(status: int) -> NoReturn:
        try:
            save()
        finally:
            leave(status)

    if _meter:
        os._exit = save_and_leave


def saved(scope: Scope, label: str = "*") -> dict[str, set[tuple[int, int]]]:
    """The arcs of each file, from all processes, or from those with this label."""
    arcs = {file: set[tuple[int, int]]() for file in scope.files}
    for part in Path(scope.folder).glob(f"{label}-*"):
        for line in part.read_text().splitlines():
            # A worker may be killed while it writes.
            with contextlib.suppress(json.JSONDecodeError):
                for file, more in json.loads(line).items():
                    arcs.get(file, set()).update(map(tuple, more))
    return arcs


def write(scope: Scope, path: Path) -> None:
    """A new data file of coverage.py's, with all that has been saved."""
    import coverage

    data = coverage.CoverageData(path)
    data.set_context(CONTEXT)
    data.add_arcs(saved(scope))
    data.touch_files(scope.files)
    data.close()
