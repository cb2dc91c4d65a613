"""Which tensors, and which dynamic bounds, set the memory that a program reserves."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from executorch.exir import memory, schema
from executorch.exir.tensor import get_scalar_type
from torch.export import ExportedProgram
from torch.fx import Node

from etconform.harness import units
from etconform.harness.cost import operations
from etconform.harness.cost.anatomy import Anatomy, Finding, Part, Place, Resource
from etconform.harness.cost.arithmetic import Sizes, size_at
from etconform.harness.patches.private import pytree
from etconform.harness.stages.lower import is_delegate_call
from etconform.harness.stages.program_file import describe, describe_value

BOUND = Place("a dynamic bound")
# Less memory than this is nobody's problem.
_LEAST = 10**6
_GROSS_BYTES, _GROSS_FACTOR = 32 * 10**6, 16


@dataclass(frozen=True)
class _Tensor:
    """`needed` is its size in the largest call that was given."""

    part: Part
    needed: int
    first: int
    last: int
    is_state: bool = False


def total(plans: Iterable[schema.ExecutionPlan]) -> int:
    """Of all methods, each with arenas of its own."""
    return sum(sum(plan.non_const_buffer_sizes[1:]) for plan in plans)


def add(anatomy: Anatomy, program: ExportedProgram, method: str, reached: Sizes) -> None:
    """Of a graph that is serialized, and so has its plan."""
    tensors, bounds = list(_tensors(program, reached)), _slack(program, reached)
    alive = _at_the_peak(tensors)
    anatomy.memory += [tensor.part for tensor in alive]
    planned, whole = sum(t.part.size for t in alive), anatomy.planned_memory + anatomy.size
    needed = sum(t.needed for t in _at_the_peak([_as_needed(t) for t in tensors]))
    if bounds and planned - needed >= max(_LEAST, needed):
        text = (
            f"{method} reserves {units.size(planned)} for its dynamic bounds, and your largest "
            f"call needs {units.size(needed)}: {'; '.join(bounds)}. The largest tensor is of "
            f"{alive[0].part.place}. Lower the bound to what the app will send."
        )
        is_gross = planned >= max(_GROSS_BYTES, _GROSS_FACTOR * needed)
        share = (planned - needed) / whole
        anatomy.findings.append(Finding(Resource.MEMORY, share, BOUND, text, is_gross=is_gross))
    for _, group in itertools.groupby(sorted(alive, key=_home), _home):
        largest, *others = sorted(group, key=lambda tensor: -tensor.needed)
        if (size := sum(tensor.needed for tensor in (largest, *others))) >= _LEAST:
            anatomy.findings.append(_of_tensors(largest, len(others), size, size / whole))


def of_plan(plan: schema.ExecutionPlan) -> list[Part]:
    """Of a finished program, the largest tensor at each address, by the step that first has it."""
    parts: dict[tuple[int, int], Part] = {}
    homes = dict.fromkeys(plan.inputs, f"an input of {plan.name}")
    for number, step in operations.instructions(plan):
        if isinstance(step, schema.KernelCall):
            name = plan.operators[step.op_index].name
        elif isinstance(step, schema.DelegateCall):
            name = plan.delegates[step.delegate_index].id
        else:
            continue
        for index in step.args:
            homes.setdefault(index, f"{name}, step {number} of {plan.name}")
    for index, home in homes.items():
        if where := getattr(value := plan.values[index].val, "allocation_info", None):
            size = math.prod(value.sizes) * get_scalar_type(value.scalar_type).itemsize
            address = where.memory_id, where.memory_offset
            if address not in parts or parts[address].size < size:
                parts[address] = Part(Place(home), size, describe_value(value))
    return list(parts.values())


def _home(tensor: _Tensor) -> tuple[str, str]:
    return tensor.part.place.module, tensor.part.place.source


def _of_tensors(largest: _Tensor, others: int, size: int, share: float) -> Finding:
    part = largest.part
    more = f" and {units.counted(others, 'other tensor')}" if others else ""
    remedy = (
        "It is state, so make it no longer than the app needs."
        if largest.is_state
        else "Compute it in slices, or in a form that never holds all of it."
    )
    text = f"{part.place} holds {units.size(size)} of the planned memory: {part.what}{more}."
    return Finding(Resource.MEMORY, share, part.place, f"{text} {remedy}", is_waste=False)


def _as_needed(tensor: _Tensor) -> _Tensor:
    return replace(tensor, part=replace(tensor.part, size=tensor.needed))


def _at_the_peak(tensors: Sequence[_Tensor]) -> list[_Tensor]:
    """Largest first."""
    changes = [(t.first, t.part.size) for t in tensors]
    changes = sorted(changes + [(t.last + 1, -t.part.size) for t in tensors])
    heights = itertools.accumulate(change for _, change in changes)
    _, (peak, _) = max(zip(heights, changes, strict=True), default=(0, (0, 0)))
    alive = (tensor for tensor in tensors if tensor.first <= peak <= tensor.last)
    return sorted(alive, key=lambda tensor: -tensor.part.size)


def _slack(program: ExportedProgram, reached: Sizes) -> list[str]:
    """A phrase for each dynamic size that may be more than any call makes it."""
    phrases: dict[Any, str] = {}
    for node in program.graph.find_nodes(op="placeholder"):
        for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
            most = reached.get(size.node.expr) if isinstance(size, torch.SymInt) else None
            if most is not None and (bound := node.meta["spec"].shape[axis]) > most:
                phrase = (
                    f"dimension {axis} of {node.name} may be {bound}, and your calls reach {most}"
                )
                phrases.setdefault(size.node.expr, phrase)
    return list(phrases.values())


def _tensors(program: ExportedProgram, reached: Sizes) -> Iterator[_Tensor]:
    buffers, seen = program.graph_signature.inputs_to_buffers, set[int]()
    for node in program.graph.nodes:
        if node.op == "output" or node.target in (operator.getitem, memory.alloc, memory.view):
            continue
        specs, values = (pytree.tree_leaves(node.meta.get(key)) for key in ("spec", "val"))
        for number, (spec, value) in enumerate(itertools.zip_longest(specs, values)):
            if getattr(spec, "mem_id", None) is None or id(spec) in seen or None in spec.lifetime:
                continue
            seen.add(id(spec))
            sizes = zip(getattr(value, "shape", spec.shape), spec.shape, strict=False)
            needed = math.prod(size_at(size, reached, bound) for size, bound in sizes)
            part = Part(
                _maker(node, number, buffers),
                spec.allocated_memory,
                describe(spec.dtype, spec.shape),
            )
            needed = min(needed * spec.dtype.itemsize, part.size)
            first, last = spec.lifetime
            yield _Tensor(part, needed, first, last, node.name in buffers)


def _maker(node: Node, output: int, buffers: Mapping[str, str]) -> Place:
    if node.name in buffers:
        module, _, name = buffers[node.name].rpartition(".")
        return Place(f"the buffer {name}", module)
    if node.op == "placeholder":
        return Place(f"the input {node.name}")
    if is_delegate_call(node.target):
        graph = operations.lowered_module(node).original_module.graph
        inner = graph.output_node().args[0][output]
        while inner.target is operator.getitem:
            inner = inner.args[0]
        node = inner if inner.op == "call_function" else node
    return operations.place(node)
