"""Runs a method as it is, under ExecuTorch's devtools, and says what became of each operator."""

import contextlib
import copy
import operator
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from executorch.devtools import BundledProgram, generate_etrecord
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import (
    serialize_from_bundled_program_to_flatbuffer,
)
from executorch.exir import EdgeProgramManager
from torch.fx import Node

from etconform.devtools_compare import etdump, events, xnnpack
from etconform.devtools_compare.events import DELEGATE_CALL, Event
from etconform.harness import execute
from etconform.harness.flow import Flow
from etconform.harness.graph import origins
from etconform.harness.patches.private import pytree
from etconform.harness.result import Stage
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, serialize
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.export import Exported
from etconform.harness.stages.operator_graph import key_of
from etconform.harness.stages.quantize import shapes_by_tensor
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output

_RECORD = "model.etrecord"
PORTABLE = "portable"
# For each value in the debug buffer: its alignment, and room for one whose size depends on data.
_PADDING, _UNKNOWN_BYTES = 128, 2**20


@dataclass
class Seen:
    """One operator. `places` has "portable" or a partition for each of its parts."""

    places: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    value: Output | None = None


@dataclass
class Trace:
    """`runner` is what wrote the ETDump, or None if the flow's executor cannot."""

    operators: dict[str, Seen] = field(default_factory=dict)
    unmatched: list[Event] = field(default_factory=list)
    runner: str | None = None


@dataclass(frozen=True)
class _Part:
    """A node of the lowered graph. `output` is its place among its event's outputs."""

    key: str | None
    handle: int | None
    place: str
    output: int | None
    operator: str = ""


def trace(method: Exported, call: InputSet, flow: Flow, folder: Path, tracker: Tracker) -> Trace:
    """Leaves the ETRecord, the bundled program and the ETDump in `folder`."""
    # A flow may trace the module anew, and only the graph has the operators' tags.
    tagged = replace(method, module=method.graph_module(), dynamic_shapes=shapes_by_tensor(method))
    call = replace(method.in_layout(call), method=FORWARD)
    model = Model(BuiltCase(tagged.module, [call]), exported={FORWARD: tagged})
    parts, sizes, dumping = list[_Part](), list[int](), etdump.executor_for(flow, folder)

    def note_parts(edge: Any) -> None:
        module = lower.graphs(edge)[FORWARD].graph_module
        parts.extend(_parts(module))
        sizes.append(0 if _has_16_bit_floats(module) else _debug_buffer_size(module))

    def recording(edge: Any) -> Any:
        recorded = undelegated[0] if undelegated else copy.deepcopy(edge)
        program = serialize.to_executorch(edge, flow)
        folder.mkdir(parents=True, exist_ok=True)
        generate_etrecord(folder / _RECORD, recorded, program)
        suite = MethodTestSuite(FORWARD, [MethodTestCase(call.leaves())])
        bundled = serialize_from_bundled_program_to_flatbuffer(BundledProgram(program, [suite]))
        (folder / etdump.BUNDLED).write_bytes(bundled)
        return program

    with tempfile.TemporaryDirectory() as scratch, _before_delegation() as undelegated:
        lowering = replace(flow, serialize=recording) if dumping else flow
        prepared = prepare.lowered(model, lowering, Path(scratch), tracker, note_parts)
        if dumping:
            execute.outputs_of(prepared, replace(dumping, size=sizes[0]), tracker)
    found = Trace(runner=dumping.name if dumping else None)
    for part in parts:
        if part.key:
            found.operators.setdefault(part.key, Seen()).places.append(part.place)
    if dumping:
        data = folder / etdump.DATA if (folder / etdump.DATA).exists() else None
        with tracker.stage(Stage.COMPARE):
            happened = events.read(
                events.open_inspector(folder / etdump.DUMP, folder / _RECORD, data)
            )
        _match(happened, parts, found)
    return found


@contextlib.contextmanager
def _before_delegation() -> Iterator[list[Any]]:
    """Catches the edge program that an ETRecord must hold, even inside a vendor's function."""
    to_backend, caught = EdgeProgramManager.to_backend, list[Any]()

    def catching(edge: Any, *arguments: Any, **named: Any) -> Any:
        if not caught:
            caught.append(copy.deepcopy(edge))
        return to_backend(edge, *arguments, **named)

    EdgeProgramManager.to_backend = catching
    try:
        yield caught
    finally:
        EdgeProgramManager.to_backend = to_backend


def _parts(module: torch.fx.GraphModule) -> Iterator[_Part]:
    def operators(graph: torch.fx.Graph) -> list[Node]:
        return [
            n for n in graph.nodes if n.op == "call_function" and n.target is not operator.getitem
        ]

    partitions = 0
    for node in operators(module.graph):
        if not lower.is_delegate_call(node.target):
            # The runtime makes a view with no kernel, and so with no event.
            output = None if "view_copy" in str(node.target) else 0
            yield _Part(key_of(node), node.meta.get("debug_handle"), PORTABLE, output)
            continue
        lowered = operator.attrgetter(node.args[0].target)(module)
        place, graph = f"{lowered.backend_id} {partitions}", lowered.original_module.graph
        partitions += 1
        outputs = list(graph.output_node().args[0])
        for inner in operators(graph):
            output = outputs.index(inner) if inner in outputs else None
            yield _Part(
                key_of(inner), inner.meta.get("debug_handle"), place, output, origins.name(inner)
            )


def _match(happened: list[Event], parts: list[_Part], found: Trace) -> None:
    """An operator's value is that of its last part, if the ETDump shows that."""
    last = {part.key: part for part in parts}
    partitions = iter(dict.fromkeys(part.place for part in parts if part.place != PORTABLE))
    by_kind = dict(_of_xnnpack(happened, parts))
    for number, event in enumerate(happened):
        matching = [part for part in parts if part.key and part.handle in event.handles]
        if number in by_kind:
            matching = [by_kind[number]]
        if event.name == DELEGATE_CALL:
            place = next(partitions, None)
            matching = [part for part in parts if part.key and part.place == place]
        if not matching:
            found.unmatched.append(event)
        for key in dict.fromkeys(part.key for part in matching if part.key):
            seen, final = found.operators[key], last[key]
            seen.events.append(event)
            whole = (event.name == DELEGATE_CALL) == (final.place != PORTABLE)
            if whole and final in matching and final.output is not None:
                seen.value = next(iter(event.outputs[final.output :]), seen.value)
            elif _logs_the_value_of(final, event):
                [seen.value] = event.outputs


def _of_xnnpack(happened: list[Event], parts: list[_Part]) -> Iterator[tuple[int, _Part]]:
    """Its events have no handles. Each partition's come before the event of its call."""
    partitions = iter(dict.fromkeys(part.place for part in parts if part.place != PORTABLE))
    inside: list[int] = []
    for number, event in enumerate(happened):
        if event.is_in_delegate and not event.handles:
            inside.append(number)
        elif event.name == DELEGATE_CALL:
            place = next(partitions, "")
            nodes = [p for p in parts if p.place == place and place.startswith(xnnpack.BACKEND)]
            found = xnnpack.matched([happened[n].name for n in inside], [p.operator for p in nodes])
            for at, index in zip(inside, found, strict=True):
                if index is not None and nodes[index].key:
                    yield at, nodes[index]
            inside = []


def _logs_the_value_of(part: _Part, event: Event) -> bool:
    """A step inside a delegate may cover several nodes, and then gives the last one's."""
    is_inside = event.is_in_delegate and part.place != PORTABLE
    return is_inside and len(event.outputs) == 1 and part.handle == max(event.handles, default=-1)


def _has_16_bit_floats(module: torch.fx.GraphModule) -> bool:
    """The runtime cannot write those to an ETDump, which then holds times alone."""
    values = pytree.tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    return any(getattr(v, "dtype", None) in (torch.float16, torch.bfloat16) for v in values)


def _debug_buffer_size(module: torch.fx.GraphModule) -> int:
    """Each node's result, and its operands too, since a delegate's call logs those.

    A delegate may log its inner values as well.
    """
    total = 0
    for node in module.graph.nodes:
        if lower.is_delegate_call(node.target):
            lowered = operator.attrgetter(node.args[0].target)(module)
            # It logs none of its inner values.
            if lowered.backend_id != xnnpack.BACKEND:
                total += _debug_buffer_size(lowered.original_module.graph_module)
        for logged in (node, *node.all_input_nodes) if node.op != "placeholder" else ():
            for value in pytree.tree_leaves(logged.meta.get("val")):
                total += _PADDING + (_bytes(value) if isinstance(value, torch.Tensor) else 0)
    return total


def _bytes(tensor: torch.Tensor) -> int:
    from executorch.exir.sym_util import eval_upper_bound

    most = eval_upper_bound(tensor.numel())
    return int(most * tensor.itemsize) if most < 2**32 else _UNKNOWN_BYTES
