"""Copies a `.pte` file with its flatbuffer changed. The segments, which hold the weights, are
copied unread."""

import contextlib
import os
import shutil
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from executorch.exir import schema

from etconform.harness import files
from etconform.harness.patches.private import flatbuffer_to_program, program_to_flatbuffer

# The root's offset and the file's identifier. Then the extended header: its magic and length, the
# flatbuffer's size, and where the segments start and their size.
_HEAD = struct.Struct("<I4s4sIQQQ")
_EXTENDED = b"eh00"
# The file does not say what alignment its data asked for. This is a multiple of the usual ones.
_ALIGNMENT = 128


@dataclass
class Draft:
    """`program` may be changed in place."""

    program: schema.Program
    _source: BinaryIO
    _start: int
    size: int
    added: bytes = b""

    def segment(self, index: int) -> bytes:
        self._source.seek(self._start + self.program.segments[index].offset)
        return self._source.read(self.program.segments[index].size)

    def add_segment(self, data: bytes) -> int:
        """Gives its index."""
        padding = bytes(-self.size % _ALIGNMENT)
        self.program.segments.append(schema.DataSegment(self.size + len(padding), len(data)))
        self.added += padding + data
        self.size += len(padding + data)
        return len(self.program.segments) - 1


@contextlib.contextmanager
def changed(program: Path, target: Path) -> Iterator[Draft]:
    with program.open("rb") as source, files.replacing(target) as path, path.open("wb") as copy:
        flatbuffer_size, start = _layout(source)
        parsed = flatbuffer_to_program(source.read(flatbuffer_size))
        draft = Draft(parsed, source, start, os.fstat(source.fileno()).st_size - start)
        yield draft
        # The segments stay aligned to the greatest power of two that their start was.
        _write_flatbuffer(parsed, copy, max(start & -start, _ALIGNMENT), draft.size)
        source.seek(start)
        shutil.copyfileobj(source, copy)
        copy.write(draft.added)


def planned(arena: int, offset: int) -> schema.AllocationDetails:
    high, low = divmod(offset, 1 << 32)
    return schema.AllocationDetails(arena, low, high)


def _layout(source: BinaryIO) -> tuple[int, int]:
    """The flatbuffer's size, and where the segments start: at the file's end, if it has none."""
    head, end = source.read(_HEAD.size), os.fstat(source.fileno()).st_size
    source.seek(0)
    _, _, magic, _, size, start, _ = _HEAD.unpack(head)
    return (size, start or end) if magic == _EXTENDED else (end, end)


def _write_flatbuffer(
    program: schema.Program, file: BinaryIO, alignment: int, segments_size: int
) -> None:
    """With its extended header, and the padding up to the segments."""
    written = program_to_flatbuffer(
        program, constant_tensor_alignment=_ALIGNMENT, delegate_alignment=_ALIGNMENT
    )
    root, identifier = struct.unpack_from("<I4s", written.data)
    length = _HEAD.size - 8
    room = aligned(length, written.max_alignment)
    size = len(written.data) + room
    start = aligned(size, alignment)
    file.write(_HEAD.pack(root + room, identifier, _EXTENDED, length, size, start, segments_size))
    file.write(bytes(room - length))
    file.write(memoryview(written.data)[8:])
    file.write(bytes(start - size))


def aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
