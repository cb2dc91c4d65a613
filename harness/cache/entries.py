"""Keeps what lowering gave, under a key of what was asked for and the facts that it rested on.

A stale program would be a false pass, so any doubt is a miss.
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
from typing import Any

from etconform.harness import machine, shortcut
from etconform.harness.cache.folder import ENTRIES, FACTS, VERDICTS, Folder, digest
from etconform.harness.case import NamedCase, StoredCase
from etconform.harness.dependencies import states, watch
from etconform.harness.flow import Flow
from etconform.harness.prepared import Prepared
from etconform.harness.result import Result
from etconform.harness.settings import Cache, Settings

# Native code reads variables out of sight, so all count but those that only name a session.
_OF_A_SESSION = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|TMPDIR|DISPLAY|WINDOWID|HOSTNAME|PYTEST_CURRENT_TEST"
    r"|(SSH|TERM|TMUX|VSCODE|XDG_SESSION|GITHUB|RUNNER|ACTIONS|BUILDKITE)(_.*)?|CI_(JOB|PIPELINE)_.*"
)


@dataclass
class _Layers:
    """Those of this process. `doubt` names a file of theirs that was edited during the run."""

    names: list[str] = field(default_factory=list)
    doubt: str = ""


_layers = _Layers()


def begin(path: Path, most_bytes: int) -> Cache:
    """Comes before any code of the user's, which may change the environment."""
    started = time.time_ns()
    Folder(path).make()
    variables = {k: v for k, v in os.environ.items() if not _OF_A_SESSION.fullmatch(k)}
    packages = sorted(p.name for folder in sys.path for p in Path(folder).glob("*.*-info"))
    python = sys.version, sys.executable, sys.flags.optimize, sys.path, packages
    setting = digest([variables, python, machine.platform_name(), machine.processor()])
    return Cache(path.absolute(), most_bytes, started, setting)


def asked(cache: Cache, *options: object) -> Cache:
    """With what else the user asked of lowering, once the plugins and suites are loaded."""
    return replace(cache, setting=digest([cache.setting, options]), facts=watch.so_far())


def add_layer(cache: Cache) -> None:
    """Of all that this process has used since its last."""
    found = watch.new_facts(frozenset() if _layers.names else cache.facts)
    with watch.watching(False):
        layer = {fact: states.state(fact) for fact in sorted(found)}
        edited = (states.path_of(f) for f in layer if states.changed_since(f, cache.started))
        _layers.doubt = _layers.doubt or next(edited, "")
        _layers.names.append(digest(layer))
        # Without it, entries that name it are misses.
        with contextlib.suppress(OSError):
            Folder(cache.folder).write(FACTS, _layers.names[-1], layer)


class Store:
    """For one flow. It knows a case only as `run` and `check` were given it."""

    def __init__(self, flow: Flow, settings: Settings) -> None:
        assert settings.cache
        self._flow, self._settings, self._cache = flow, settings, settings.cache
        self._folder = Folder(settings.cache.folder)

    def takes(self, case: NamedCase) -> bool:
        """A simulator runs the lowered graph, which cannot be stored."""
        executor = self._flow.for_case(case.id).executor
        is_derived = case.change or case.then or self._settings.pte
        return not (is_derived or (executor and executor.reads_graphs))

    def find(self, case: NamedCase) -> StoredCase | str:
        """Or else why not, if there was an entry. A case that made no program is found too."""
        with watch.watching(False):
            if not (entry := self._folder.read(ENTRIES, self._key(case))):
                return ""
            for layer in entry["facts"]:
                if reason := _why_stale(self._folder, layer):
                    return reason
            before, program = replace(Result.from_json(entry["result"]), cached=True), None
            if before.artifact and not (program := self._folder.program(before.artifact)):
                return _DAMAGED
        return StoredCase(self._folder.path, before, program, case.whole_model, case.retried_on)

    def check_facts(self, cases: Iterable[NamedCase]) -> None:
        """Before workers are forked, so that each need not."""
        with watch.watching(False):
            entries = (self._folder.read(ENTRIES, self._key(case)) for case in cases)
            for layer in {entry["facts"][0] for entry in entries if entry}:
                _why_stale(self._folder, layer)

    def keep(self, case: NamedCase, prepared: Prepared | None, result: Result) -> None:
        """`result` is as lowering left it. If it cannot be kept, the result says why."""
        add_layer(self._cache)
        if _layers.doubt:
            result.cache_note = f"not stored, since {_layers.doubt} changed during the run"
            return
        try:
            with watch.watching(False):
                result.artifact = self._folder.write_program(prepared) if prepared else None
                lowered = replace(result, cache_note="", times={}, shortcuts=shortcut.taken())
                entry = {"facts": _layers.names, "result": lowered.to_json()}
                self._folder.write(ENTRIES, self._key(case), entry)
        except (OSError, TypeError) as error:
            result.cache_note = f"not stored: {getattr(error, 'strerror', None) or error}"

    def remember(self, case: NamedCase, results: Sequence[Result]) -> None:
        """With their blame and faults, which take lowering to find."""
        record = {"setting": self._diagnosis, "results": [r.to_json() for r in results]}
        with watch.watching(False), contextlib.suppress(OSError):
            self._folder.write(VERDICTS, self._key(case), record)

    def remembered(self, case: NamedCase) -> list[Result]:
        record = self._folder.read(VERDICTS, self._key(case))
        is_ours = record and record["setting"] == self._diagnosis
        return list(map(Result.from_json, record["results"])) if is_ours else []

    def _key(self, case: NamedCase) -> str:
        flow, own = self._flow, self._settings
        of_case = case.id, case.file, case.input_files, case.random_inputs
        of_run = own.seed, own.stock, own.segments, own.summarize, own.min_sqnr
        return digest([self._cache.setting, of_case, flow.name, flow.delegates, of_run])

    @functools.cached_property
    def _diagnosis(self) -> str:
        own = self._settings
        with watch.watching(False):
            files = sorted(path for folder in self._flow.faults for path in folder.glob("*.py"))
            faults: Any = {str(path): states.state(f"{states.CONTENT} {path}") for path in files}
        return digest([faults, own.explain, own.repeat, own.memory_check])


_DAMAGED = "lowered again, since its entry was damaged or removed"


@functools.cache
def _why_stale(folder: Folder, layer: str) -> str:
    if (states := folder.read(FACTS, layer)) is None:
        return _DAMAGED
    changed = next((fact for fact, state in states.items() if _state(fact) != state), None)
    return f"lowered again, since {states.path_of(changed)} changed" if changed else ""


_state = functools.cache(states.state)
