"""What a `.pte` file holds, with no model beside it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type

from etconform.harness import units
from etconform.harness.cost import copies, operations, planned_memory, weights
from etconform.harness.cost.anatomy import Anatomy, Finding, Part, Place, Profile
from etconform.harness.cost.copies import Blob
from etconform.harness.stages.program_file import ProgramFile, describe_value, read_data

_MOST_VALUES, _MOST_PAYLOADS = 8, 8


def read(path: Path, data_files: Sequence[Path]) -> Profile:
    program = ProgramFile(path)
    plans, size = program.methods.values(), sum(f.stat().st_size for f in (path, *data_files))
    anatomy = Anatomy(size, planned_memory.total(plans))
    for plan in plans:
        anatomy.steps[plan.name] = dict(operations.steps_of_plan(plan))
        anatomy.memory += planned_memory.of_plan(plan)
    constants = _constants(program)
    anatomy.weights = [*constants.values(), *_of_delegates(program, data_files)]
    anatomy.findings += _stored_twice(program, constants, data_files, size)
    kernels = sorted(program.kernels(list(program.methods)))
    if any("quantize" in kernel for kernel in kernels):
        floats = [part for part in constants.values() if "float" in part.what and "," in part.what]
        anatomy.findings += weights.still_float(floats, size)
    return Profile(anatomy, contents=list(_contents(program, kernels)))


def _contents(program: ProgramFile, kernels: Sequence[str]) -> Iterator[str]:
    yield "Methods:"
    for plan in program.methods.values():
        inputs, outputs = (_values(plan, side) for side in (plan.inputs, plan.outputs))
        memory = planned_memory.total([plan])
        reserves = f", in {units.size(memory)} of planned memory" if memory else ""
        yield f"  {plan.name}({inputs}) -> {outputs}{reserves}"
    steps, backends = program.steps(list(program.methods)), sorted(program.backends())
    partitions = [
        f"{name}, in {units.counted(steps.count(name), 'partition')}" for name in backends
    ]
    yield f"Delegates: {'; '.join(partitions) or 'none'}"
    yield f"Kernels that a runtime must be built with: {','.join(kernels) or 'none'}"


def _values(plan: schema.ExecutionPlan, places: Sequence[int]) -> str:
    shown = [describe_value(plan.values[place].val) for place in places[:_MOST_VALUES]]
    rest = places[_MOST_VALUES:]
    return ", ".join([*shown, f"and {len(rest)} more"] if rest else shown)


def _constants(program: ProgramFile) -> dict[int, Part]:
    """The kernels' weights by their buffers, each with the first kernel that takes it."""
    found: dict[int, Part] = {}
    for plan in program.methods.values():
        for _, step in operations.instructions(plan):
            if not isinstance(step, schema.KernelCall):
                continue
            for value in (plan.values[index].val for index in step.args):
                if getattr(value, "data_buffer_idx", 0) and not value.allocation_info:
                    size = math.prod(value.sizes) * get_scalar_type(value.scalar_type).itemsize
                    user = Place(plan.operators[step.op_index].name)
                    found.setdefault(value.data_buffer_idx, Part(user, size, describe_value(value)))
    return found


def _of_delegates(program: ProgramFile, data_files: Sequence[Path]) -> Iterator[Part]:
    for number, payload in enumerate(program.payloads):
        yield Part(Place(f"the payload of partition {number}"), len(payload))
    for number, data in enumerate(program.named):
        yield Part(Place(f"weight {number} of a delegate"), len(data))
    for path in data_files:
        yield Part(Place(f"the data file {path.name}"), path.stat().st_size)


def _stored_twice(
    program: ProgramFile, constants: dict[int, Part], data_files: Sequence[Path], size: int
) -> Iterator[Finding]:
    """A buffer ends in padding."""
    places = {
        Blob.of(program.constants[at][: part.size]): part.place for at, part in constants.items()
    }
    outside = (buffer for path in data_files for buffer in read_data(path).buffers)
    places |= {Blob.of(data): Place("a delegate") for data in program.named}
    places |= {Blob.of(data): Place("a data file") for data in outside}
    groups = [
        ([blob.data.size for blob in group], [places[blob] for blob in group])
        for group in copies.repeated(places)
    ]
    payloads = sorted(program.payloads, key=len, reverse=True)[:_MOST_PAYLOADS]
    shared = [copies.shared_bytes(data, payloads[:at]) for at, data in enumerate(payloads)]
    if sum(shared) > sum(sum(sizes[1:]) for sizes, _ in groups):
        groups.append(([max(shared), *filter(None, shared)], []))
        return weights.stored_twice(groups, size, ", ".join(sorted(program.backends())))
    return weights.stored_twice(groups, size)
