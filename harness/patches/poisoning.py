"""Copies a program so that its planned memory starts as a chosen byte, on any runtime.

Fresh memory is usually zero, which hides a read of a buffer that has no first value. The copy has
tensors that no instruction uses, and the runtime writes their first values as it loads a method.
"""

import math
import os
import shutil
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from executorch.exir import schema
from executorch.exir.scalar_type import ScalarType
from executorch.exir.tensor import get_scalar_type

from etconform.harness import files
from etconform.harness.patches.private import flatbuffer_to_program, program_to_flatbuffer

# Every added tensor reads the same bytes of the file, so the file grows by no more than this.
_CHUNK = 1 << 20
# The root's offset and the file's identifier. Then the extended header: its magic and length, the
# flatbuffer's size, and where the segments start and their size.
_HEAD = struct.Struct("<I4s4sIQQQ")
_EXTENDED = b"eh00"
# The file does not say what alignment its data asked for. This is a multiple of the usual ones.
_ALIGNMENT = 128

Span = tuple[int, int]


def poison(program: Path, fill: int, target: Path) -> None:
    """Writes a copy in which the planned memory that no method initialises starts as `fill`.

    Methods may share their arenas, so all must be loaded before the first call. Only the
    flatbuffer is written anew. The segments, which hold the weights, are copied unread.
    """
    with program.open("rb") as source, files.replacing(target) as draft, draft.open("wb") as copy:
        flatbuffer_size, segments_start = _layout(source)
        parsed = flatbuffer_to_program(source.read(flatbuffer_size))
        segments_size = os.fstat(source.fileno()).st_size - segments_start

        # A runtime reads only the first segment of mutable data, so that one is extended.
        mutable, first_values = _first_values(parsed, source, segments_start)
        longest = _cover_gaps(parsed, data_index=len(mutable.offsets))
        mutable.offsets.append(len(first_values))
        mutable.segment_index = len(parsed.segments)
        added = first_values + bytes([fill]) * longest
        added_at = _aligned(segments_size, _ALIGNMENT)
        parsed.segments.append(schema.DataSegment(added_at, len(added)))

        # The segments stay aligned to the greatest power of two that their start was.
        alignment = max(segments_start & -segments_start, _ALIGNMENT)
        _write_flatbuffer(parsed, copy, alignment, added_at + len(added))
        source.seek(segments_start)
        shutil.copyfileobj(source, copy)
        copy.write(bytes(added_at - segments_size) + added)


def _layout(source: BinaryIO) -> tuple[int, int]:
    """The flatbuffer's size, and where the segments start: at the file's end, if it has none."""
    head, end = source.read(_HEAD.size), os.fstat(source.fileno()).st_size
    source.seek(0)
    _, _, magic, _, size, start, _ = _HEAD.unpack(head)
    return (size, start or end) if magic == _EXTENDED else (end, end)


def _first_values(
    program: schema.Program, source: BinaryIO, segments_start: int
) -> tuple[schema.SubsegmentOffsets, bytes]:
    """The program's table of mutable data, which it is given if it has none, and that data."""
    if not program.mutable_data_segments:
        # Entry 0 is reserved: it means that a tensor has no first value.
        program.mutable_data_segments = [schema.SubsegmentOffsets(0, [0])]
        return program.mutable_data_segments[0], b""
    table = program.mutable_data_segments[0]
    segment = program.segments[table.segment_index]
    source.seek(segments_start + segment.offset)
    return table, source.read(segment.size)


def _cover_gaps(program: schema.Program, data_index: int) -> int:
    """Adds the tensors, and gives the size of the largest."""
    initialised, longest = _initialised(program), 0
    for plan in program.execution_plan:
        # The runtime cannot load a first value into an accelerator's memory.
        devices = getattr(plan, "non_const_buffer_device", None) or ()
        elsewhere = {arena.buffer_idx for arena in devices if arena.device_type}
        for arena, size in enumerate(plan.non_const_buffer_sizes):
            if arena == 0 or arena in elsewhere:
                continue
            for start, end in _gaps(initialised[arena], size):
                for offset in range(start, end, _CHUNK):
                    length = min(_CHUNK, end - offset)
                    plan.values.append(_bytes_at(arena, offset, length, data_index))
                    longest = max(longest, length)
    return longest


def _initialised(program: schema.Program) -> dict[int, list[Span]]:
    """By arena, what any method gives a first value, from the program or from a data file."""
    spans = defaultdict[int, list[Span]](list)
    for tensor in (value.val for plan in program.execution_plan for value in plan.values):
        if isinstance(tensor, schema.Tensor) and (place := tensor.allocation_info):
            info = tensor.extra_tensor_info
            is_external = info and info.location == schema.TensorDataLocation.EXTERNAL
            if tensor.data_buffer_idx or is_external:
                size = math.prod(tensor.sizes) * get_scalar_type(tensor.scalar_type).itemsize
                spans[place.memory_id].append((place.memory_offset, place.memory_offset + size))
    return spans


def _gaps(spans: list[Span], size: int) -> Iterator[Span]:
    reached = 0
    for start, end in sorted([*spans, (size, size)]):
        if reached < min(start, size):
            yield reached, min(start, size)
        reached = max(reached, end)


def _bytes_at(arena: int, offset: int, length: int, data_index: int) -> schema.EValue:
    high, low = divmod(offset, 1 << 32)
    tensor = schema.Tensor(
        scalar_type=ScalarType.BYTE,
        storage_offset=0,
        sizes=[length],
        dim_order=[0],
        requires_grad=False,
        layout=0,
        data_buffer_idx=data_index,
        allocation_info=schema.AllocationDetails(arena, low, high),
        shape_dynamism=schema.TensorShapeDynamism.STATIC,
    )
    return schema.EValue(tensor)


def _write_flatbuffer(
    program: schema.Program, file: BinaryIO, alignment: int, segments_size: int
) -> None:
    """With its extended header, and the padding up to the segments."""
    written = program_to_flatbuffer(
        program, constant_tensor_alignment=_ALIGNMENT, delegate_alignment=_ALIGNMENT
    )
    root, identifier = struct.unpack_from("<I4s", written.data)
    length = _HEAD.size - 8
    room = _aligned(length, written.max_alignment)
    size = len(written.data) + room
    start = _aligned(size, alignment)
    file.write(_HEAD.pack(root + room, identifier, _EXTENDED, length, size, start, segments_size))
    file.write(bytes(room - length))
    file.write(memoryview(written.data)[8:])
    file.write(bytes(start - size))


def _aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
