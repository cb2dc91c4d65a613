"""Where a program's bytes go: its weights, those that it stores twice, and those left in float."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Node

from etconform.harness import units
from etconform.harness.cost import copies, operations
from etconform.harness.cost.anatomy import Anatomy, Finding, Part, Place, Resource
from etconform.harness.cost.copies import Blob
from etconform.harness.graph.op import Op
from etconform.harness.stages.lower import is_delegate_call
from etconform.harness.stages.program_file import describe

# Of the program. Less is not worth a sentence, or a warning.
_NOTABLE, _GROSS = 0.02, 0.1
# In bytes, likewise.
_LEAST, _LEAST_GROSS = 20_000, 250_000
# A payload that holds float32 weights in float16 is half their size.
_HOLDS_ITS_WEIGHTS = 0.4
_IN_EACH_PAYLOAD = (
    "{backend} puts a copy into each partition that uses it. Export one method with a dynamic size "
    "in the place of several, or keep its users in one partition."
)
_IN_TWO_FORMS = (
    "The kernels and the delegate each keep their own, and so does each layout. Have all its users "
    "take it on one side of the delegate and in one layout, or quantize it."
)


@dataclass(frozen=True, eq=False)
class _Weight:
    part: Part
    blob: Blob
    is_float_matrix: bool


def add(anatomy: Anatomy, programs: Mapping[str, ExportedProgram], is_quantized: bool) -> None:
    """Of graphs that are serialized."""
    of_kernels = _once(weight for program in programs.values() for weight in _weights(program))
    of_delegates: list[_Weight] = []
    named: dict[str, Any] = {}
    inline: dict[str, list[_Weight]] = defaultdict(list)
    for lowered in _partitions(programs.values()):
        weights, store = _once(_weights(lowered.original_module)), lowered.named_data_store_output
        size, payload = sum(w.part.size for w in weights), len(lowered.processed_bytes)
        if store and store.buffers and payload < _HOLDS_ITS_WEIGHTS * size:
            of_delegates += weights
            for entries in (store.pte_data, *store.external_data.values()):
                named |= {key: store.buffers[entry.buffer_index] for key, entry in entries.items()}
        elif payload >= _HOLDS_ITS_WEIGHTS * size:
            inline[lowered.backend_id] += _scaled(weights, payload)
    blobs = copies.distinct(Blob.of(data) for data in named.values() if isinstance(data, bytes))
    of_delegates = _scaled(_once(of_delegates), sum(map(len, named.values())))
    in_payloads = [weight for weights in inline.values() for weight in weights]
    every = [*of_kernels, *of_delegates, *in_payloads]
    anatomy.weights += [weight.part for weight in every]

    sizes = {weight.blob: weight.part.size for weight in in_payloads}
    stored = [*(weight.blob for weight in of_kernels), *blobs, *sizes]
    groups = [
        (
            [sizes.get(blob, blob.data.size) for blob in group],
            [w.part.place for w in every if _may_be(w.blob, group[0])],
        )
        for group in copies.repeated(stored)
    ]
    anatomy.findings += stored_twice(groups, anatomy.size, ", ".join(inline) if in_payloads else "")
    if is_quantized:
        floats = [weight.part for weight in every if weight.is_float_matrix]
        anatomy.findings += still_float(floats, anatomy.size)


def stored_twice(
    groups: Sequence[tuple[Sequence[int], Sequence[Place]]], whole: int, backend: str = ""
) -> Iterator[Finding]:
    """Each group has the size of every copy of one weight, and the places that use it.

    A `backend` is named if it holds its weights in its payloads.
    """
    advice = _IN_EACH_PAYLOAD.format(backend=backend) if backend else _IN_TWO_FORMS
    wasted = sum(sum(sizes) - max(sizes) for sizes, _ in groups)
    if wasted < max(_LEAST, _NOTABLE * whole):
        return
    sizes, places = max(groups, key=lambda group: sum(group[0]) - max(group[0]))
    # Each method may have reached a layer by another line.
    users = " and ".join({(p.operator, p.module): str(p) for p in places}.values())
    text = (
        f"{units.size(wasted)} of the program's {units.size(whole)} are weights that it stores "
        f"more than once. The largest, of {units.size(max(sizes))}, is there {len(sizes)} times"
        f"{f', for {users}' if users else ''}. {advice}"
    )
    place = places[0] if places else Place("a weight")
    yield Finding(Resource.SIZE, wasted / whole, place, text, is_gross=_is_gross(wasted, whole))


def still_float(parts: Sequence[Part], whole: int) -> Iterator[Finding]:
    size = sum(part.size for part in parts)
    if size < max(_LEAST, _NOTABLE * whole):
        return
    largest = max(parts, key=lambda part: part.size)
    text = (
        f"{units.size(size)} of this quantized program's {units.size(whole)} are weights that are "
        f"still float. The largest is {largest.what}, for {largest.place}. If the quality "
        "allows, use a quantizer that takes it too."
    )
    # In 8 bits they would still take a quarter.
    saved = size * 3 // 4
    yield Finding(Resource.SIZE, saved / whole, largest.place, text, True, _is_gross(saved, whole))


def _is_gross(size: int, whole: int) -> bool:
    return size >= max(_LEAST_GROSS, _GROSS * whole)


def _may_be(one: Blob, other: Blob) -> bool:
    return one.data.size == other.data.size and one.total == other.total


def _partitions(programs: Iterable[ExportedProgram]) -> Iterable[Any]:
    """Those with equal payloads are stored once."""
    calls = (node for program in programs for node, _ in operations.steps(program, {}))
    modules = (operations.lowered_module(n) for n in calls if is_delegate_call(n.target))
    return {module.processed_bytes: module for module in modules}.values()


def _once(weights: Iterable[_Weight]) -> list[_Weight]:
    by_blob = {weight.blob: weight for weight in weights}
    return [by_blob[blob] for blob in copies.distinct(by_blob)]


def _scaled(weights: Sequence[_Weight], stored: int) -> list[_Weight]:
    """A backend may store them in fewer bits than the graph has."""
    factor = min(1, stored / (sum(weight.part.size for weight in weights) or 1))
    return [replace(w, part=replace(w.part, size=int(w.part.size * factor))) for w in weights]


def _weights(program: ExportedProgram) -> Iterator[_Weight]:
    values = {**program.state_dict, **program.constants}
    nodes = {node.name: node for node in program.graph.find_nodes(op="placeholder")}
    for spec in program.graph_signature.input_specs:
        value, node = values.get(spec.target or ""), nodes.get(spec.arg.name)
        if spec.kind == InputKind.USER_INPUT or not (node and isinstance(value, torch.Tensor)):
            continue
        # State has no bytes in the file, unless a pass has saved its first values.
        is_state = getattr(node.meta.get("spec"), "mem_id", None) is not None
        if not is_state or node.meta.get("et_init_buffer"):
            part = Part(
                _user(node, str(spec.target)), value.nbytes, describe(value.dtype, value.shape)
            )
            is_matrix = sum(side > 1 for side in value.shape) > 1 and not is_state
            is_float = value.is_floating_point() and not _is_quantizing_input(node)
            yield _Weight(part, Blob.of(value), is_matrix and is_float)


def _is_quantizing_input(node: Node) -> bool:
    """A scale."""
    return any("quantize" in Op(user).name and user.args[0] is not node for user in node.users)


def _user(weight: Node, target: str) -> Place:
    users = [op.node for op in Op(weight).users if op.node.op == "call_function"]
    if users and Op(users[0]).is_a("permute"):
        return _user(users[0], target)
    if users and not is_delegate_call(users[0].target):
        return operations.place(users[0])
    module, _, name = target.rpartition(".")
    return Place(f"the tensor {name}", module)
