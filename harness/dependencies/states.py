"""A dependency, and its state. The cache and `--resume` both ask here whether one has changed."""

import functools
import hashlib
import json
import os
import stat
import sys
from pathlib import Path
from typing import Any

# A dependency is one of these kinds, a space and a path. A relative path stays so.
CONTENT, PRESENCE, LISTING, MODULE, STAMP = "content", "presence", "listing", "module", "stamp"
# An installed file that is larger counts by its stamp: torch's libraries come to gigabytes.
_MOST_BYTES = 8 * 2**20


def state(dependency: str) -> str:
    """By content where that can be, so that a checkout that changes nothing is free."""
    kind, _, path = dependency.partition(" ")
    if kind == LISTING:
        return digest(_names_in(path))
    if kind == MODULE:
        folder, name = os.path.split(path)
        return " ".join(_modules_in(folder).get(name, ()))
    try:
        status = os.stat(path)
        if kind == PRESENCE or not stat.S_ISREG(status.st_mode):
            return stat.filemode(status.st_mode)[0]
        if kind == STAMP or (status.st_size > _MOST_BYTES and is_installed(path)):
            return f"{status.st_size} {status.st_mtime_ns}"
        return digest_of(Path(path))
    except (OSError, ValueError):
        return ""


def was_written_since(dependency: str, time_ns: int) -> bool:
    """A new link, owner or mode changes the ctime alone, and is no write."""
    kind, _, path = dependency.partition(" ")
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    is_read = kind == CONTENT and stat.S_ISREG(status.st_mode)
    return is_read and min(status.st_mtime_ns, status.st_ctime_ns) > time_ns


def path_of(dependency: str) -> str:
    return dependency.partition(" ")[2]


def is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith(("/usr/", "/bin/", f"{sys.base_prefix}/"))


def installed_versions() -> list[str]:
    """Of Python, and of every package."""
    records = {path.name for folder in sys.path for path in Path(folder).glob("*.*-info")}
    return [sys.version, *sorted(records)]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(set(os.listdir(folder or ".")) - {"__pycache__"})
    except (OSError, ValueError):
        return []


@functools.cache
def _modules_in(folder: str) -> dict[str, list[str]]:
    """What an import of each name could find there."""
    found: dict[str, list[str]] = {}
    for name in _names_in(folder):
        if "." not in name or name.endswith((".py", ".so")):
            found.setdefault(name.partition(".")[0], []).append(name)
    return found
