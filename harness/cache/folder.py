"""The cache's folder. Runs may share it, since all is written aside and then renamed.

`programs` and `dependencies` are named by their content, and `entries` and `verdicts` by a
case's key.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.bundle import artifact
from etconform.harness.errors import UsageError
from etconform.harness.prepared import Prepared

PROGRAMS, DEPENDENCIES, ENTRIES, VERDICTS = "programs", "dependencies", "entries", "verdicts"
KINDS = PROGRAMS, DEPENDENCIES, ENTRIES, VERDICTS
# Other programs name files by their digests too, and the folder may be any of the user's.
_SUFFIX, _DRAFT = ".etconform", ".etconform-draft"
_OURS = re.compile(r"[0-9a-f]{64}\.etconform(-draft)?")
# An older draft is that of a run that was killed.
_DRAFT_SECONDS = 3600


@dataclass(frozen=True)
class Folder:
    path: Path

    def make(self) -> None:
        try:
            for kind in KINDS:
                (self.path / kind).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot keep programs in {self.path}: {error.strerror}") from None

    def write(self, kind: str, name: str, record: Any) -> None:
        text, draft = json.dumps(record).encode(), self._draft(kind)
        try:
            draft.write_bytes(hashlib.sha256(name.encode() + text).hexdigest().encode() + text)
            draft.replace(self._item(kind, name))
        finally:
            draft.unlink(missing_ok=True)

    def read(self, kind: str, name: str) -> Any:
        """None if it is absent or damaged."""
        try:
            data = _used(self._item(kind, name)).read_bytes()
        except OSError:
            return None
        is_whole = hashlib.sha256(name.encode() + data[64:]).hexdigest().encode() == data[:64]
        return json.loads(data[64:]) if is_whole else None

    def write_program(self, prepared: Prepared) -> str:
        """Gives its name."""
        draft = self._draft(PROGRAMS)
        try:
            name = artifact.store(draft, prepared)
            if not self.program(name):
                _remove(self._item(PROGRAMS, name))
                draft.rename(self._item(PROGRAMS, name))
        finally:
            _remove(draft)
        return name

    def program(self, name: str) -> Path | None:
        """None if it is absent or damaged."""
        try:
            artifact.verify(self._item(PROGRAMS, name), name)
        except ValueError:
            return None
        return _used(self._item(PROGRAMS, name))

    def trim(self, most_bytes: int) -> None:
        """Removes what was used longest ago. It touches only names that it could have made."""
        items = []
        for path in (path for kind in KINDS for path in (self.path / kind).glob("*")):
            with contextlib.suppress(OSError):
                used = path.stat().st_mtime
                is_in_work = path.suffix == _DRAFT and used > time.time() - _DRAFT_SECONDS
                if _OURS.fullmatch(path.name) and not is_in_work:
                    files = path.rglob("*") if path.is_dir() else [path]
                    items.append((used, sum(file.stat().st_size for file in files), path))
        for _, size, path in sorted(items, reverse=True):
            if size > most_bytes or path.suffix == _DRAFT:
                _remove(path)
            else:
                most_bytes -= size

    def _item(self, kind: str, name: str) -> Path:
        return self.path / kind / f"{name}{_SUFFIX}"

    def _draft(self, kind: str) -> Path:
        return self.path / kind / f"{os.urandom(32).hex()}{_DRAFT}"


def _used(path: Path) -> Path:
    with contextlib.suppress(OSError):
        os.utime(path)
    return path


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()
