"""Ways to make a graph smaller. Each proposes candidates, and knows nothing of the failure."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from etconform.harness.reducer import literals
from etconform.harness.reducer.editable_graph import EditableGraph, Ref, Step

# What `EditableGraph.evaluate` gives.
Records = Sequence[dict[str, Any]]
Shrink = Callable[[EditableGraph, Records], Iterator[EditableGraph]]


def of_graph(editable: EditableGraph) -> list[Shrink]:
    """Long runs of operators are tried first, as in delta debugging."""
    lengths, length = [], len(editable.steps)
    while length > 1:
        lengths.append(length := (length + 1) // 2)
    cuts = [functools.partial(_without_runs, length) for length in lengths]
    return [_fewer_calls, _static, *cuts, _bypassed, _fewer_outputs]


def of_tensors(editable: EditableGraph) -> list[Shrink]:
    return [_smaller, _plainer]


def _fewer_calls(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    calls = editable.calls
    if len(calls) > 1:
        yield replace(editable, calls=calls[-1:])
    if len(calls) > 2:
        yield replace(editable, calls=(calls[0], calls[-1]))
        for dropped in range(len(calls)):
            yield replace(editable, calls=calls[:dropped] + calls[dropped + 1 :])


def _static(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    if editable.dynamic and len({tuple(t.shape for t in c.values()) for c in editable.calls}) == 1:
        yield replace(editable, dynamic={})


def _without_runs(
    length: int, editable: EditableGraph, records: Records
) -> Iterator[EditableGraph]:
    # From the end: what follows a fault is the least likely to matter.
    for end in range(len(editable.steps), 0, -length):
        yield _without(editable.steps[max(0, end - length) : end], editable, records)


def _without(dropped: Collection[Step], editable: EditableGraph, records: Records) -> EditableGraph:
    """What they gave becomes an input, and what only they took becomes an output."""
    steps = [step for step in editable.steps if step not in dropped]
    read = {name for step in steps for name in step.reads}
    lost = [name for step in dropped for name in step.results]
    varying = _following_inputs(editable)
    calls, weights, dynamic = [dict(c) for c in editable.calls], dict(editable.weights), {}
    constants = {}
    for name in filter(read.__contains__, lost):
        values = [record[name] for record in records]
        if not isinstance(values[0], Tensor):
            constants[name] = values[0]
        elif name not in varying:
            weights[name] = _packed(values[0])
        else:
            for call, value in zip(calls, values, strict=True):
                call[name] = _packed(value)
            sizes = enumerate(zip(*(value.shape for value in values), strict=True))
            dynamic[name] = {axis: (min(s), max(s)) for axis, s in sizes if min(s) < max(s)}
    taken = {name for step in dropped for name in step.reads} - read - set(editable.outputs)
    exposed = [n for s in steps for n in s.results if n in taken and torch.is_tensor(records[0][n])]
    return replace(
        editable,
        calls=tuple(calls),
        weights=weights,
        steps=tuple(s.rewritten(Ref, lambda ref: constants.get(ref.name, ref)) for s in steps),
        outputs=(*exposed, *(name for name in editable.outputs if name not in lost)),
        dynamic={**editable.dynamic, **{name: axes for name, axes in dynamic.items() if axes}},
    ).pruned()


def _following_inputs(editable: EditableGraph) -> set[str]:
    names = set(editable.calls[0])
    for step in editable.steps:
        if step.mutates or names.intersection(step.reads):
            names.update(step.results)
    return names


def _packed(tensor: Tensor) -> Tensor:
    """A view's strides on an input would bring faults of their own."""
    return tensor if literals.is_channels_last(tensor) else tensor.contiguous()


def _bypassed(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    """Joins an operator's neighbours, where its result is shaped like one of its operands."""
    values = {**editable.weights, **records[0]}

    def form(name: str) -> object:
        return getattr(values[name], "shape", name), getattr(values[name], "dtype", None)

    for step in editable.steps:
        for result, operand in itertools.product(step.results[:1], dict.fromkeys(step.reads)):
            if not step.unpacks and form(result) == form(operand):
                yield _renamed(step, result, operand, editable)


def _renamed(dropped: Step, old: str, new: str, editable: EditableGraph) -> EditableGraph:
    steps = [
        step.rewritten(Ref, lambda ref: Ref(new) if ref.name == old else ref)
        for step in editable.steps
        if step is not dropped
    ]
    outputs = dict.fromkeys(new if name == old else name for name in editable.outputs)
    return replace(editable, steps=tuple(steps), outputs=tuple(outputs)).pruned()


def _fewer_outputs(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    for index in range(len(editable.outputs)):
        outputs = editable.outputs[:index] + editable.outputs[index + 1 :]
        needed, steps = set(outputs), list[Step]()
        for step in reversed(editable.steps):
            if step.mutates or needed.intersection(step.results):
                needed.update(step.reads)
                steps.insert(0, step)
        yield replace(editable, steps=tuple(steps), outputs=outputs).pruned()


def _smaller(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    """Axes of one size often must agree, so they are cut all at once, in pairs, then alone."""
    first = {**editable.calls[0], **editable.weights}
    axes_by_size: dict[int, list[tuple[str, int]]] = {}
    for name, tensor in first.items():
        for axis, size in enumerate(tensor.shape):
            if size > 1 and axis not in editable.dynamic.get(name, ()):
                axes_by_size.setdefault(size, []).append((name, axis))
    for size, axes in sorted(axes_by_size.items(), reverse=True):
        groups = [axes, *itertools.combinations(axes[:8], 2), *([axis] for axis in axes)]
        for group in dict.fromkeys(map(tuple, groups)):
            for smaller in sorted({1, 2, size // 2, size - 1} - {size}):
                cut = editable.with_tensors(functools.partial(_narrowed, group, smaller))
                yield cut
                if len(group) == len(axes):
                    yield _with_sizes(cut, size, smaller)


def _narrowed(axes: Sequence[tuple[str, int]], size: int, name: str, tensor: Tensor) -> Tensor:
    for axis in (axis for owner, axis in axes if owner == name):
        tensor = literals.laid_out_like(tensor.narrow(axis, 0, size), tensor)
    return tensor


def _with_sizes(editable: EditableGraph, old: int, new: int) -> EditableGraph:
    """For arguments that repeat a size, such as a view's."""
    steps = (s.rewritten(int, lambda n: new if n == old else n) for s in editable.steps)
    return replace(editable, steps=tuple(steps))


def _plainer(editable: EditableGraph, records: Records) -> Iterator[EditableGraph]:
    """Gives shorter numbers to all tensors at once, then to each."""
    names = [*editable.calls[0], *editable.weights]
    for chosen in (names, *([name] for name in names)):
        for form in literals.PLAIN_FORMS:
            yield editable.with_tensors(functools.partial(_in_form, form, chosen))


def _in_form(
    form: Callable[[Tensor], Tensor], chosen: Collection[str], name: str, tensor: Tensor
) -> Tensor:
    if name not in chosen:
        return tensor
    simpler = literals.laid_out_like(form(tensor), tensor)
    return simpler if literals.cost(simpler) < literals.cost(tensor) else tensor
