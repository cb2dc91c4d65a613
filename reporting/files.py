"""Writes reports' files. An error names the file, and leaves nothing that looks complete."""

import contextlib
import errno
import io
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from etconform.harness.files import replacing

_SPOOL_IN_MEMORY = 2**20


@contextlib.contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """The error of a failed write has no file name of its own."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


class Stream:
    """A file that grows by whole records, and keeps those that it has if the writer is killed.

    It replaces an old file only once `start` is written whole. Until it is finished with no
    record lost, it ends with `unfinished`. A pipe or a device can take nothing back, so it gets
    the records alone.
    """

    def __init__(self, path: Path, start: str, unfinished: str = "") -> None:
        self._path, self._unfinished, self._lost = path, _encoded(unfinished), False
        with naming(path):
            is_started = _replace(path, _encoded(start) + self._unfinished)
            if shared := _standard_descriptor(path):
                descriptor = os.dup(shared)
            else:
                flags = os.O_WRONLY | os.O_CREAT | (0 if is_started else os.O_TRUNC)
                descriptor = os.open(path, flags, 0o666)
        self._file, status = io.FileIO(descriptor, "w"), os.fstat(descriptor)
        self._rewinds = stat.S_ISREG(status.st_mode) and not shared
        self._tail = self._unfinished if is_started else b""
        self._end = status.st_size - len(self._tail)
        if is_started:
            return
        try:
            self.add(start)
        except OSError:
            self._file.close()
            raise

    def add(self, record: str) -> None:
        self._put([record], self._unfinished)

    def finish(self, pieces: Iterable[str] = ()) -> None:
        """Puts these in the place of `unfinished`."""
        with self._file:
            if not self._lost:
                self._put(pieces, b"")
            with naming(self._path):
                self._file.close()

    def _put(self, pieces: Iterable[str], tail: bytes) -> None:
        tail = tail if self._rewinds else b""
        with naming(self._path):
            try:
                self._write_at_end(_encoded(piece) + tail for piece in pieces)
            except OSError:
                self._lost = True
                if self._rewinds:
                    # The file has had room for this before.
                    with contextlib.suppress(OSError):
                        self._write_at_end([self._tail])
                raise
        if self._rewinds:
            self._end, self._tail = self._file.tell() - len(tail), tail

    def _write_at_end(self, blocks: Iterable[bytes]) -> None:
        if self._rewinds:
            self._file.seek(self._end)
        for block in blocks:
            while block:
                block = block[os.write(self._file.fileno(), block) :]
        if self._rewinds:
            self._file.truncate()


class Spool:
    """Text that waits for the end of the report `name`, on disk once there is much of it."""

    def __init__(self, name: Path | str) -> None:
        self._name = name
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY, "w+", encoding="utf-8")  # noqa: SIM115
        self._error: OSError | None = None

    def add(self, text: str) -> None:
        with self._guarded():
            self._file.write(text)

    def drained(self) -> Iterator[str]:
        """All the text. If any was lost, it raises that error again."""
        with self._guarded(), self._file as file:
            file.seek(0)
            yield from iter(lambda: file.read(_SPOOL_IN_MEMORY), "")

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        if not self._error:
            try:
                yield
                return
            except OSError as error:
                why = f"{error.strerror} in the temporary folder"
                self._error = OSError(error.errno, why, str(self._name))
        raise self._error


def write(path: Path, text: str) -> None:
    """Replaces a file only once the new one is whole. A link stays a link."""
    Stream(path, text).finish()


def _replace(path: Path, content: bytes) -> bool:
    """False, and nothing is changed, if it can only be written in place."""
    if not _replaceable(path):
        return False
    try:
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        # A file that is mounted by itself, or is another user's, cannot be renamed over.
        if error.errno not in (errno.EBUSY, errno.EPERM):
            raise
        return False
    return True


def _replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    is_descriptor = path.parent.resolve() == Path("/dev/fd").resolve()
    in_use = is_descriptor or _standard_descriptor(path)
    is_writable = os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
    return path.is_file() and is_writable and not in_use


def _standard_descriptor(path: Path) -> int | None:
    """That of stdout or stderr, if `path` is its file: opening it again would write over it."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
