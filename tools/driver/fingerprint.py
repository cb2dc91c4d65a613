"""Digests of the code that makes a run's results. Nothing is imported or run to find it.

Our own sources and the user's count by content, so that a fresh checkout has the same digests.
Installed packages, and whatever else is too large to read, count by sizes and times.
"""

import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import pkgutil
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import etconform
from etconform.harness.plan import Plan
from etconform.tools.driver import catalog

_MOST_FILES, _MOST_BYTES = 1000, 32 * 2**20
_CODE = re.compile(r"\.(py|so|dylib)(\.\d+)*$")
_NO_CODE = re.compile(r"\.|(__pycache__|include|third-party)$")
_IMPORTS = re.compile(r"\bfrom[ \t]+(\w+)[\w. \t]*\bimport\b|(?:^|[:;])[ \t]*import (.+)", re.M)
# A name in quotes may be imported, loaded, or put on the path.
_QUOTED = re.compile(r"""["'](?:\./)?([\w-]+)[\w./-]*["']""")


def of(plan: Plan) -> dict[str, str]:
    """A digest for each part, so that a change can be named."""
    settings, options = plan.settings, plan.options
    entry_points = importlib.metadata.entry_points(group=catalog.ENTRY_POINT_GROUP)
    plugins = [path for entry in entry_points for path in _places(entry.module.partition(".")[0])]
    words = [
        word
        for batch in plan.batches
        for word in getattr(getattr(batch.flow, "executor", None), "words", ())
    ]
    walk = _Walk()
    parts: dict[str, Iterable[object]] = {
        "etconform": [etconform.__version__, *walk.read(_our_folders(), users=False)],
        "plugins": walk.read([*plugins, *options.plugins], users=True),
        "executor": [*options.executor_command, *walk.read(_programs(words), users=True)],
        "packages": walk.packages(),
        "settings": [
            settings.segments,
            settings.stock,
            settings.timeout,
            settings.pack,
            options.memory_limit,
        ],
    }
    return {
        part: hashlib.sha256(repr(list(facts)).encode()).hexdigest()[:16]
        for part, facts in parts.items()
    }


class _Walk:
    """Reads sources and follows their imports, as far as the installed packages."""

    def __init__(self) -> None:
        self._seen: set[Path] = set()
        self._imported: set[Path] = set()

    def read(self, places: Iterable[Path], users: bool) -> list[object]:
        facts: list[object] = []
        waiting = [place.absolute() for place in places]
        for place in waiting:
            if place in self._seen:
                continue
            self._seen.add(place)
            files = [pair for pair in _code_in(place) if users or not pair[0].endswith("_test.py")]
            for name, file in files:
                if len(files) > _MOST_FILES or os.path.getsize(file) > _MOST_BYTES:
                    facts.append((name, _stamp(file)))
                    continue
                content = Path(file).read_bytes() if os.access(file, os.R_OK) else b""
                facts.append((name, hashlib.sha256(content).hexdigest()))
                if file.endswith(".py"):
                    for found in _named(content.decode(errors="replace"), place.parent, users):
                        if users and not _is_installed(found):
                            waiting.append(found)
                        else:
                            self._imported.add(found)
        return facts

    def packages(self) -> Iterator[object]:
        """The files of those that are imported or editable, and the versions of all."""
        yield sys.version
        records = [record for folder in sys.path for record in Path(folder).glob("*.dist-info")]
        yield sorted({record.name for record in records})
        for record in map(importlib.metadata.Distribution.at, records):
            if re.search(r'"editable":\s*true', record.read_text("direct_url.json") or ""):
                for name in (record.read_text("top_level.txt") or record.name).split():
                    self._imported.update(_places(name.replace("-", "_")))
        for place in sorted(self._imported - self._seen):
            yield [(name, _stamp(file)) for name, file in _code_in(place)]


def _our_folders() -> Iterator[Path]:
    for folder in etconform.__path__:
        yield from (Path(folder, i.name) for i in pkgutil.iter_modules([folder]) if i.ispkg)


def _programs(words: Iterable[str]) -> Iterator[Path]:
    """The files that a command names, in `--runner=FILE` and in a shell's script too."""
    for word in words:
        for part in (word, *re.split(r"""[\s="';&|]+""", word)):
            if file := part if os.path.isfile(part) else shutil.which(part):
                yield Path(file)


def _named(source: str, folder: Path, users: bool) -> Iterator[Path]:
    """What a source may load. Imports inside functions count too."""
    names = set()
    for package, listed in _IMPORTS.findall(source):
        names.update([package] if package else re.findall(r"(?:^|,)\s*(\w+)", listed))
    for name in sorted(names.union(_QUOTED.findall(source)) if users else names):
        yield from _places(name)
        if users and (beside := importlib.machinery.PathFinder.find_spec(name, [str(folder)])):
            yield from _places_of(beside)


def _places(name: str) -> list[Path]:
    if name in sys.stdlib_module_names or name.startswith(("etconform_file_", "__")):
        return []
    try:
        return [] if name == "etconform" else _places_of(importlib.util.find_spec(name))
    except (ImportError, ValueError):
        return []


def _places_of(spec: importlib.machinery.ModuleSpec | None) -> list[Path]:
    found = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place).absolute() for place in found if os.path.exists(place)]


def _is_installed(place: Path) -> bool:
    return any(place.parent.glob("*.dist-info"))


def _code_in(place: Path) -> Iterator[tuple[str, str]]:
    """Each file's name within `place`, and its path. Baselines and results are not code."""
    if place.is_file():
        yield place.name, str(place)
    visited, start = set(), len(str(place.parent))
    # An editable ExecuTorch is a folder of links.
    for folder, below, files in os.walk(place, followlinks=True):
        status = os.stat(folder)
        if (identity := (status.st_dev, status.st_ino)) in visited:
            below.clear()
            continue
        visited.add(identity)
        below[:] = sorted(name for name in below if not _NO_CODE.match(name))
        for name in sorted(filter(_CODE.search, files)):
            if os.path.isfile(file := f"{folder}/{name}"):
                yield file[start:], file


def _stamp(file: str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns
