"""Where etconform keeps what it installs on first use, and how it runs the installers."""

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from etconform.harness.errors import UsageError

FOLDER = "ETCONFORM_TOOLS"


def root() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etconform")
    return Path(os.environ.get(FOLDER) or cache).absolute()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run(purpose: str, *words: str | Path) -> str:
    ended = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        raise UsageError(f"cannot {purpose}:\n{(ended.stderr or ended.stdout).strip()[-2000:]}")
    return ended.stdout
