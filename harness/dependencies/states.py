"""Facts about files that a stored program rests on, and whether they still hold."""

import functools
import hashlib
import os
import stat
from pathlib import Path

# A fact is one of these kinds, a space and a path. A relative path stays so.
CONTENT, PRESENCE, LISTING, MODULE = "content", "presence", "listing", "module"

# Smaller files count by content, so that a checkout or a reinstall that changes nothing is free.
_MOST_BYTES = 8 * 2**20


def state(fact: str) -> str:
    kind, _, path = fact.partition(" ")
    if kind == LISTING:
        return hashlib.sha256(repr(_names_in(path)).encode()).hexdigest()
    if kind == MODULE:
        folder, name = os.path.split(path)
        return " ".join(_modules_in(folder).get(name, ()))
    try:
        status = os.stat(path)
        if kind == PRESENCE or not stat.S_ISREG(status.st_mode):
            return stat.filemode(status.st_mode)[0]
        if status.st_size <= _MOST_BYTES:
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def changed_since(fact: str, time_ns: int) -> bool:
    """If so, what was read of it earlier may not be what `state` says."""
    kind, _, path = fact.partition(" ")
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return kind == CONTENT and stat.S_ISREG(status.st_mode) and status.st_ctime_ns > time_ns


def path_of(fact: str) -> str:
    return fact.partition(" ")[2]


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
