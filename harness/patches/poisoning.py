"""Copies a program so that its planned memory starts as a chosen byte, on any runtime.

Fresh memory is usually zero, which hides a read of a buffer that has no first value. The copy has
tensors that no instruction uses, and the runtime writes their first values as it loads a method.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from executorch.exir import schema
from executorch.exir.scalar_type import ScalarType
from executorch.exir.tensor import get_scalar_type

from etconform.harness.patches import program_copy

# Every added tensor reads the same bytes of the file, so the file grows by no more than this.
_CHUNK = 1 << 20

Span = tuple[int, int]


def poison(program: Path, fill: int, target: Path) -> None:
    """Writes a copy in which the planned memory that no method initialises starts as `fill`.

    Methods may share their arenas, so all must be loaded before the first call.
    """
    with program_copy.changed(program, target) as draft:
        # A runtime reads only the first segment of mutable data, so that one is extended.
        mutable, first_values = _first_values(draft)
        longest = _cover_gaps(draft.program, data_index=len(mutable.offsets))
        mutable.offsets.append(len(first_values))
        mutable.segment_index = draft.add_segment(first_values + bytes([fill]) * longest)


def _first_values(draft: program_copy.Draft) -> tuple[schema.SubsegmentOffsets, bytes]:
    """The program's table of mutable data, which it is given if it has none, and that data."""
    program = draft.program
    if not program.mutable_data_segments:
        # Entry 0 is reserved: it means that a tensor has no first value.
        program.mutable_data_segments = [schema.SubsegmentOffsets(0, [0])]
        return program.mutable_data_segments[0], b""
    table = program.mutable_data_segments[0]
    return table, draft.segment(table.segment_index)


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
    tensor = schema.Tensor(
        scalar_type=ScalarType.BYTE,
        storage_offset=0,
        sizes=[length],
        dim_order=[0],
        requires_grad=False,
        layout=0,
        data_buffer_idx=data_index,
        allocation_info=program_copy.planned(arena, offset),
        shape_dynamism=schema.TensorShapeDynamism.STATIC,
    )
    return schema.EValue(tensor)
