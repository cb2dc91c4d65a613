"""Makes a network's cut programs: cases made from a case, which are lowered like any."""

import itertools
import operator
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.fx import Node

from etconform.harness.flow import Flow
from etconform.harness.prepared import CutMethod, CutProgram, Piece
from etconform.harness.result import Stage
from etconform.harness.segments.forcing import Forced
from etconform.harness.segments.network import Network, Severed, name_of_value
from etconform.harness.segments.shelf import Shelf
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import given_model, reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import usefulness
from etconform.harness.verdict.estimate import Arithmetic


@dataclass(frozen=True)
class _Answers:
    """Of one call: the reference's value at each input and cut, and each segment's budget."""

    call: InputSet
    values: Mapping[Node, Any]
    expected: Shelf


def cut_programs(
    model: Model,
    judged: Sequence[InputSet],
    flow: Flow,
    folder: Path,
    beside: Callable[[], Tracker],
) -> Iterator[CutProgram]:
    """With every cut. Then, if asked for, two that between them fuse each layer with the next."""
    with beside().stage(Stage.EXPORT):
        networks = {name: Network(method) for name, method in model.exported.items()}
    # With state, a call may go wrong by what any earlier one did.
    if any(n.state for n in networks.values()) or any(c.carried for c in model.built.input_sets):
        ordinary = itertools.takewhile(lambda c: c.origin != Origin.EXTREME, model.built.input_sets)
        calls, names = list(ordinary), {call.name for call in judged}
        needed = (n for n, c in enumerate(calls) if c.name in names or c.origin != Origin.EXPLORED)
        judged = calls[: max(needed) + 1]
    networks = {call.method: networks[call.method] for call in judged}
    for parity in (None, 0, 1):
        severed = {
            name: network.severed([c for c in network.cuts if parity in (None, c.depth % 2)])
            for name, network in networks.items()
        }
        with (tracker := beside()).stage(Stage.REFERENCE):
            answers = list(_answers(model, networks, severed, judged, flow, folder, tracker))
        methods = []
        for name, network in networks.items():
            of_method = [one for one in answers if one.call.method == name]
            copying = _for_copies(flow, model)
            pieces = [_piece(part, of_method, copying, folder, beside()) for part in severed[name]]
            methods.append(_cut_method(name, network, pieces))
        yield CutProgram(methods, [call.name for call in judged])


def _for_copies(flow: Flow, model: Model) -> Flow:
    """The flow's own bounds are for the whole model, and so is a user's `export`."""
    if flow.export:
        flow = replace(flow, export=None, partitioners=lambda: model.partitioners or ())
    return replace(flow, min_sqnr=None, tolerance=None, partitions=None)


def _cut_method(name: str, network: Network, pieces: Sequence[Piece]) -> CutMethod:
    given = {value.name for piece in pieces for value in piece.gives}
    finals = [getattr(node, "name", None) for node in network.returned]
    return CutMethod(
        name,
        pieces,
        list(map(name_of_value, network.inputs)),
        [final if final in given else None for final in finals],
        [list(map(name_of_value, write)) for write in network.state.items()],
    )


def _piece(
    severed: Severed, answers: Sequence[_Answers], flow: Flow, folder: Path, tracker: Tracker
) -> Piece:
    calls = [
        InputSet(a.call.name, tuple(a.values[n] for n in severed.takes), origin=Origin.ORDINARY)
        for a in answers
    ]
    expected = {a.call.name: a.expected.row(severed.gives) for a in answers}
    case = BuiltCase(severed.module, calls)
    if any(call.shapes() != calls[0].shapes() for call in calls):
        case = replace(
            case, dynamic_shapes=lambda c: given_model.exported_shapes(severed.module, c.leaves())
        )
    model = prepare.traced(Model(case, expected, expected), tracker)
    prepared = prepare.lowered(model, flow, Path(tempfile.mkdtemp(dir=folder)), tracker)
    return Piece(prepared, list(map(name_of_value, severed.takes)), list(severed.gives.values()))


def _answers(
    model: Model,
    networks: Mapping[str, Network],
    severed: Mapping[str, Sequence[Severed]],
    judged: Sequence[InputSet],
    flow: Flow,
    folder: Path,
    tracker: Tracker,
) -> Iterator[_Answers]:
    state: dict[Any, torch.Tensor] = {}
    for call in judged:
        tracker.announce(call.name)
        network, method = networks[call.method], model.exported[call.method]
        ends: dict[Node, list[Node]] = {n: [] for s in severed[call.method] for n in s.gives}
        ends |= {c.node: [c.dequantize] for c in network.cuts if c.dequantize and c.node in ends}
        values = dict(zip(network.inputs, method.in_layout(call).leaves(), strict=True))
        for node, buffer in _buffers(network).items():
            values[node] = _copy(state.get(node.target, buffer))
        arithmetic = Arithmetic(flow.precision, flow.wider_bounds)
        expected = Shelf(folder)
        forced = Forced(network.module, ends, arithmetic, None, flow.requantizes_exactly, expected)
        state |= _call(forced, network, values)
        if arithmetic.was_narrow and any(map(usefulness.needs_limit, expected.values())):
            careful = Forced(network.module, ends, arithmetic.careful(), shelf=Shelf(folder))
            _call(careful, network, values)
            for node in list(expected):
                expected[node] = usefulness.limited(expected[node], careful.expected[node])
        yield _Answers(call, values | forced.values, expected)


def _buffers(network: Network) -> dict[Node, torch.Tensor]:
    return {node: operator.attrgetter(node.target)(network.module) for node in network.state}


def _call(forced: Forced, network: Network, values: Mapping[Node, Any]) -> dict[Any, torch.Tensor]:
    """Gives the state that it leaves, and changes neither `values` nor the module."""
    buffers = _buffers(network)
    with reference.restoring(buffers.values()):
        for node, buffer in buffers.items():
            buffer.copy_(values[node])
        inputs = [values[node] for node in network.inputs]
        forced.call([x.clone() if torch.is_tensor(x) else x for x in inputs])
        return {node.target: _copy(buffer) for node, buffer in buffers.items()}


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)
