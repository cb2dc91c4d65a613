"""The models that reached new branches. A folder keeps them between runs, as JSON."""

import random
from collections import Counter
from collections.abc import Mapping, Set
from pathlib import Path

import msgspec

from etconform.harness.errors import UsageError
from etconform.harness.files import replacing
from etconform.harness.fuzzer.model import Data, Model
from etconform.harness.workers.reach import Arc

_FORMAT = 1


class Entry(Data):
    """One that `needs_guard` has a known fault, which its mutants would only meet again."""

    model: Model
    needs_guard: bool = False
    format: int = _FORMAT


class _Header(msgspec.Struct):
    format: int


class Corpus:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[str, Entry] = {}
        self._reached = set[Arc]()
        self._novelty, self._mutants = Counter[str](), Counter[str]()

    def __len__(self) -> int:
        return len(self._entries)

    def stored(self) -> dict[Path, Entry]:
        """They say nothing of what they reach: the backend may have changed since."""
        paths = sorted(self._folder.glob("*.json")) if self._folder else []
        return {path: _read(path) for path in paths}

    def offer(self, entry: Entry, arcs: Set[Arc]) -> None:
        if not (new := arcs - self._reached):
            return
        self._reached |= new
        digest = entry.model.digest
        self._entries[digest], self._novelty[digest] = entry, len(new)
        if self._folder:
            _write(entry, self._folder / f"{digest}.json")

    def parent(self, chooser: random.Random) -> Entry:
        """Most likely one that is small, reached much that was new, and has had few mutants."""
        weights = [
            self._novelty[digest] ** 0.25 / (1 + self._mutants[digest]) / len(entry.model.steps)
            for digest, entry in self._entries.items()
        ]
        [digest] = chooser.choices(list(self._entries), weights)
        self._mutants[digest] += 1
        return self._entries[digest]


def check(stored: Mapping[Path, Entry], _: object) -> None:
    """That eager can run each. It may crash, so this is for a worker."""
    for path, entry in stored.items():
        try:
            list(entry.model.run())
        except Exception as error:
            raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> UsageError:
    reason = str(error).partition("\n")[0]
    return UsageError(f"{path} is damaged, or is no entry of a corpus: {reason}. Remove it")


def _read(path: Path) -> Entry:
    try:
        text = path.read_bytes()
        if (found := msgspec.json.decode(text, type=_Header).format) != _FORMAT:
            raise ValueError(f"it has format {found}, and this release reads {_FORMAT}")
        entry = msgspec.json.decode(text, type=Entry)
        if not entry.model.steps:
            raise ValueError("it has no steps")
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise _damaged(path, error) from None
    return entry


def _write(entry: Entry, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(entry) + b"\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
