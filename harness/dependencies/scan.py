"""Finds dependencies by reading sources, with nothing imported or run."""

import importlib.machinery
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from etconform.harness.dependencies.states import CONTENT, STAMP

_MOST_FILES = 1000
_CODE = re.compile(r"\.(py|sh|so|dylib)(\.\d+)*$")
_NO_CODE = re.compile(r"\.|(__pycache__|include|third-party)$")
_IMPORTS = re.compile(r"\bfrom[ \t]+(\w+)[\w. \t]*\bimport\b|(?:^|[:;])[ \t]*import (.+)", re.M)
# A name in quotes may be imported, loaded, or put on the path.
_QUOTED = re.compile(r"""["'](?:\./)?([\w-]+)[\w./-]*["']""")


class Scan:
    """Follows imports as far as the installed packages.

    Each dependency comes with a name that does not say where the checkout is.
    """

    def __init__(self) -> None:
        self._seen: set[Path] = set()
        self._imported: set[Path] = set()

    def sources(self, places: Iterable[Path], users: bool) -> Iterator[tuple[str, str]]:
        waiting = [place.absolute() for place in places]
        for place in waiting:
            if place in self._seen:
                continue
            self._seen.add(place)
            files = [pair for pair in code_in(place) if users or not pair[0].endswith("_test.py")]
            kind = STAMP if len(files) > _MOST_FILES else CONTENT
            for name, file in files:
                yield name, f"{kind} {file}"
                if kind == CONTENT and file.endswith(".py") and os.access(file, os.R_OK):
                    source = Path(file).read_text(encoding="utf-8", errors="replace")
                    for found in _named(source, place.parent, users):
                        if users and not _is_installed(found):
                            waiting.append(found)
                        else:
                            self._imported.add(found)

    def packages(self) -> Iterator[tuple[str, str]]:
        """The files of those that the sources import, and of those that are editable."""
        records = [record for folder in sys.path for record in Path(folder).glob("*.dist-info")]
        for record in map(importlib.metadata.Distribution.at, records):
            if re.search(r'"editable":\s*true', record.read_text("direct_url.json") or ""):
                for name in (record.read_text("top_level.txt") or record.name).split():
                    self._imported.update(places_of_module(name.replace("-", "_")))
        for place in sorted(self._imported - self._seen):
            yield from ((name, f"{STAMP} {file}") for name, file in code_in(place))


def files_in_command(words: Iterable[str], folder: str = "") -> Iterator[str]:
    """Those that it names, in `--runner=FILE` and in a shell's script too."""
    for word in words:
        for part in dict.fromkeys((word, *re.split(r"""[\s="';&|]+""", word))):
            path = os.path.join(folder, part)
            if file := path if os.path.isfile(path) else shutil.which(part):
                yield file


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def imported_by(source: str) -> set[str]:
    """The first names of the modules. Imports inside functions count too."""
    names = set()
    for package, listed in _IMPORTS.findall(source):
        names.update([package] if package else re.findall(r"(?:^|,)\s*(\w+)", listed))
    return names


def _named(source: str, folder: Path, users: bool) -> Iterator[Path]:
    """What a source may load."""
    names = imported_by(source)
    for name in sorted(names.union(_QUOTED.findall(source)) if users else names):
        yield from places_of_module(name)
        if users and (beside := importlib.machinery.PathFinder.find_spec(name, [str(folder)])):
            yield from _places_of(beside)


def places_of_module(name: str) -> list[Path]:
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


def code_in(place: Path) -> Iterator[tuple[str, str]]:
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
