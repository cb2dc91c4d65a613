"""Keeps what lowering gave, under a key of what was asked for, with all that it rested on.

A stale program would be a false pass, so anything unsure is a miss.
"""

import contextlib
import functools
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from etconform.harness import machine, options
from etconform.harness.cache.folder import DEPENDENCIES, ENTRIES, VERDICTS, Folder
from etconform.harness.case import NamedCase, StoredCase
from etconform.harness.dependencies import states, watch
from etconform.harness.dependencies.states import digest
from etconform.harness.flow import Flow
from etconform.harness.options import Affects
from etconform.harness.prepared import Prepared
from etconform.harness.result import Result
from etconform.harness.settings import CacheState, Settings

# Native code reads variables out of sight, so all count but those that only name a session.
_OF_A_SESSION = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|TMPDIR|DISPLAY|WINDOWID|HOSTNAME|PYTEST_CURRENT_TEST"
    r"|(SSH|TERM|TMUX|VSCODE|XDG_SESSION|GITHUB|RUNNER|ACTIONS|BUILDKITE)(_.*)?|CI_(JOB|PIPELINE)_.*"
)


@dataclass
class _Layers:
    """Those of this process. `edited` names a file of theirs that changed during the run."""

    names: list[str] = field(default_factory=list)
    edited: str = ""


_layers = _Layers()
_DAMAGED = "lowered again, since its entry was damaged or removed"


def begin(path: Path) -> CacheState:
    """Comes before any code of the user's, which may change the environment."""
    started = time.time_ns()
    Folder(path).make()
    variables = {k: v for k, v in os.environ.items() if not _OF_A_SESSION.fullmatch(k)}
    python = sys.executable, sys.flags.optimize, sys.path, states.installed_versions()
    environment = digest([variables, python, machine.platform_name(), machine.processor()])
    return CacheState(path.absolute(), started, environment)


def add_layer(cache: CacheState) -> None:
    """Of all that this process has used since its last."""
    found = watch.new_dependencies(frozenset() if _layers.names else cache.dependencies)
    with watch.watching(False):
        layer = {dependency: states.state(dependency) for dependency in sorted(found)}
        edited = (
            states.path_of(dependency)
            for dependency in layer
            if states.was_written_since(dependency, cache.started) or watch.was_replaced(dependency)
        )
        _layers.edited = _layers.edited or next(edited, "")
        _layers.names.append(digest(layer))
        # Without it, entries that name it are misses.
        with contextlib.suppress(OSError):
            Folder(cache.folder).write(DEPENDENCIES, _layers.names[-1], layer)


class Cache:
    """For one flow. It knows a case only as `run` and `check` were given it."""

    def __init__(self, flow: Flow, settings: Settings) -> None:
        assert settings.cache
        self._flow, self._settings, self._state = flow, settings, settings.cache
        self._folder = Folder(settings.cache.folder)
        plugins = tuple(path.absolute() for path in settings.plugins)
        self._options = options.changed(replace(settings, plugins=plugins), Affects.LOWERING)

    def takes(self, case: NamedCase) -> bool:
        """A simulator runs the lowered graph, which cannot be stored."""
        executor = self._flow.for_case(case.id).executor
        is_derived = case.change or case.checks or case.given.pte
        return not (is_derived or (executor and executor.reads_graphs))

    def find(self, case: NamedCase) -> StoredCase | str:
        """Or else why not, if there was an entry. A case that made no program is found too.

        One from outside must yet be built, to see that it has the same tensors.
        """
        with watch.watching(False):
            if not (entry := self._folder.read(ENTRIES, self._key(case))):
                return ""
            for layer in entry["layers"]:
                if reason := _why_stale(self._folder, layer):
                    return reason
            before, program = replace(Result.from_json(entry["result"]), cached=True), None
            if before.artifact and not (program := self._folder.program(before.artifact)):
                return _DAMAGED
        return StoredCase(before, program, case, case.retried_on)

    def check_dependencies(self, cases: Iterable[NamedCase]) -> None:
        """Before workers are forked, so that each need not."""
        with watch.watching(False):
            entries = (self._folder.read(ENTRIES, self._key(case)) for case in cases)
            for layer in {entry["layers"][0] for entry in entries if entry}:
                _why_stale(self._folder, layer)

    def keep(self, case: NamedCase, prepared: Prepared | None, result: Result) -> str:
        """`result` is as lowering left it. Gives the reason, if it cannot be kept."""
        add_layer(self._state)
        if _layers.edited:
            return f"not cached, since {_layers.edited} changed during the run"
        try:
            with watch.watching(False):
                result.artifact = self._folder.write_program(prepared) if prepared else None
                lowered = replace(result, cache_note="", times={})
                entry = {"layers": _layers.names, "result": lowered.to_json()}
                self._folder.write(ENTRIES, self._key(case), entry)
        except (OSError, TypeError) as error:
            return f"not cached: {getattr(error, 'strerror', None) or error}"
        return ""

    def remember(self, case: NamedCase, results: Sequence[Result]) -> None:
        """With their blame and faults, which take lowering to find."""
        record = {"key": self._diagnosis, "results": [r.to_json() for r in results]}
        with watch.watching(False), contextlib.suppress(OSError):
            self._folder.write(VERDICTS, self._key(case), record)

    def remembered(self, case: NamedCase) -> list[Result]:
        record = self._folder.read(VERDICTS, self._key(case))
        is_ours = record and record["key"] == self._diagnosis
        return list(map(Result.from_json, record["results"])) if is_ours else []

    def _key(self, case: NamedCase) -> str:
        of_case = case.id, case.file, case.is_users, options.changed(case.given, Affects.LOWERING)
        of_flow = self._flow.name, self._flow.delegates
        return digest([self._state.environment, self._options, of_case, of_flow])

    @functools.cached_property
    def _diagnosis(self) -> str:
        with watch.watching(False):
            files = sorted(path for folder in self._flow.faults for path in folder.glob("*.py"))
            faults = {str(path): states.state(f"{states.CONTENT} {path}") for path in files}
        return digest([faults, options.changed(self._settings, Affects.RESULTS)])


@functools.cache
def _why_stale(folder: Folder, layer: str) -> str:
    if (before := folder.read(DEPENDENCIES, layer)) is None:
        return _DAMAGED
    changed = next((name for name, state in before.items() if _state(name) != state), None)
    return f"lowered again, since {states.path_of(changed)} changed" if changed else ""


_state = functools.cache(states.state)
