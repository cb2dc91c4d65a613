"""Copies a finished program so that it also gives the values that its instructions hand on.

Its instructions and their memory stay as they are. After each, a kernel copies what it has written
to an arena of its own.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from executorch.exir import schema
from executorch.exir.scalar_type import ScalarType

from etconform.harness.patches import program_copy

COPY = schema.Operator("aten::alias_copy", "out")
_ALIGNMENT, _FLOAT_BYTES = 64, 4


@dataclass(frozen=True)
class Wanted:
    """Of one method: the greatest shape that each input will have, and how many elements a float32
    value has then, if it is worth giving."""

    shapes: Sequence[Sequence[int]]
    counts: Collection[int]


def open_up(program: Path, wanted: Mapping[str, Wanted], target: Path) -> None:
    """The values come after a method's own outputs. One with control flow is left as it is."""
    with program_copy.changed(program, target) as draft:
        plans = draft.program.execution_plan
        # Methods may share their arenas by number.
        arena = max(2, *(len(plan.non_const_buffer_sizes) for plan in plans))
        for plan in plans:
            steps = (step.instr_args for chain in plan.chains for step in chain.instructions)
            if plan.name in wanted and not any(isinstance(s, schema.JumpFalseCall) for s in steps):
                _open(plan, wanted[plan.name], arena)


def _open(plan: schema.ExecutionPlan, wanted: Wanted, arena: int) -> None:
    bounds = {
        bound: size
        for place, shape in zip(plan.inputs, wanted.shapes, strict=True)
        for bound, size in zip(plan.values[place].val.sizes, shape, strict=True)
        if size < bound
    }
    seen, end, outputs = set(plan.inputs), 0, list(plan.outputs)
    for chain in plan.chains:
        before, chain.instructions = chain.instructions, []
        for instruction in before:
            chain.instructions.append(instruction)
            for place in _new_tensors(plan, instruction, seen):
                tensor = _shrunk(plan.values[place].val, bounds)
                if (count := math.prod(tensor.sizes)) not in wanted.counts:
                    continue
                outputs.append(len(plan.values))
                memory = program_copy.planned(arena, end)
                copy = replace(tensor, allocation_info=memory, extra_tensor_info=None)
                plan.values.append(schema.EValue(replace(copy, data_buffer_idx=0)))
                call = schema.KernelCall(len(plan.operators), [place, outputs[-1], outputs[-1]])
                chain.instructions.append(schema.Instruction(call))
                end += program_copy.aligned(count * _FLOAT_BYTES, _ALIGNMENT)
    plan.outputs = outputs
    plan.operators.append(COPY)
    sizes = plan.non_const_buffer_sizes
    plan.non_const_buffer_sizes = [*sizes, *[0] * (arena - len(sizes)), end]


def _new_tensors(
    plan: schema.ExecutionPlan, instruction: schema.Instruction, seen: set[int]
) -> Iterator[int]:
    """The planned float32 ones that no earlier instruction has named."""
    for argument in getattr(instruction.instr_args, "args", ()):
        value = plan.values[argument].val
        for place in value.items if isinstance(value, schema.TensorList) else [argument]:
            tensor = plan.values[place].val
            if place not in seen and getattr(tensor, "allocation_info", None):
                seen.add(place)
                if tensor.scalar_type == ScalarType.FLOAT:
                    yield place


def _shrunk(tensor: schema.Tensor, bounds: Mapping[int, int]) -> schema.Tensor:
    """Room for every value at its bound would take gigabytes. The runtime refuses too little."""
    for axis, size in enumerate(tensor.sizes if tensor.shape_dynamism else ()):
        if size in bounds:
            return replace(
                tensor, sizes=[*tensor.sizes[:axis], bounds[size], *tensor.sizes[axis + 1 :]]
            )
    return tensor
