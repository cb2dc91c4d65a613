"""Makes cut programs of a deep network: cases made from a case, which are lowered like any."""

import functools
import itertools
import operator
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline import prepare
from etconform.harness.pipeline.execute import outputs_of
from etconform.harness.pipeline.prepare import Model
from etconform.harness.pipeline.segment_verdict import SWITCHED_OFF, doubt_after
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import CutNetwork, CutProgram, Prepared
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.segments import cuts
from etconform.harness.segments.forcing import Forced
from etconform.harness.segments.network import Network, Severed
from etconform.harness.settings import Settings
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected
from etconform.harness.verdict.precision import FLOAT32

# A fault in one layer is often a hundredth of its size by the time that it reaches the output.
_SHARP = 1e-3
_MOST_CALLS = 3


def networks(
    prepared: Prepared, model: Model, flow: Flow, settings: Settings, folder: Path
) -> list[CutNetwork]:
    """Those that a sharp pass needs. Only for a bundle are their programs made at once."""
    if not model.exported and any(_is_wide(model, flow, method) for method in prepared.methods):
        try:
            model = prepare.traced(model, Tracker.aside())
        except Failure:
            return [CutNetwork(doubt="it cannot be exported, and so cannot be cut")]
    found = []
    for method in filter(functools.partial(_is_wide, model, flow), _deep_methods(model)):
        programs = _cut_programs(model, method, flow, folder)
        if not settings.segments:
            found.append(SWITCHED_OFF)
        elif settings.pte:
            found.append(_if_ours_agrees(programs, prepared, model, flow, folder))
        else:
            found.append(_made(programs) if settings.artifact_dir else CutNetwork(programs))
    return found


def around_failure(model: Model, flow: Flow, folder: Path, result: Result) -> list[CutNetwork]:
    """The network of the first ordinary call that was wrong, however narrow its budget."""
    wrong = [n for n, o in result.failing_sets.items() if o == Outcome.OUTPUT_MISMATCH_FAIL]
    for method in _deep_methods(model) if wrong else ():
        if call := next((c for c in _ordinary_calls(model, method) if c.name in wrong), None):
            return [CutNetwork(_cut_programs(model, method, flow, folder, call))]
    return []


def _made(programs: Iterator[CutProgram]) -> CutNetwork:
    made: list[CutProgram] = []
    try:
        made.extend(programs)
    except Failure as failure:
        return CutNetwork(made, "" if made else doubt_after(failure))
    return CutNetwork(made)


def _if_ours_agrees(
    programs: Iterator[CutProgram], users: Prepared, model: Model, flow: Flow, folder: Path
) -> CutNetwork:
    """A user's program cannot be cut. Ours can stand for it, if the two give the same bits."""
    if not flow.delegates:
        return CutNetwork(doubt="a finished program cannot be cut. Name its flow with -l")

    def once_agreed() -> Iterator[CutProgram]:
        tracker = Tracker.aside()
        ours = prepare.lowered(model, flow, Path(tempfile.mkdtemp(dir=folder)), tracker)
        a, b = (itertools.chain(*outputs_of(p, flow.executor, tracker)) for p in (users, ours))
        pairs = itertools.zip_longest(a, b)
        if all(x and y and x.values.tobytes() == y.values.tobytes() for x, y in pairs):
            yield from programs

    return CutNetwork(
        once_agreed(), f"its outputs are not those of our own lowering on {flow.name}"
    )


def _deep_methods(model: Model) -> list[str]:
    """The methods that have more than one layer."""
    graphs = {name: method.program.graph for name, method in model.exported.items()}
    return [name for name, graph in graphs.items() if sum(map(cuts.layers_in, graph.nodes)) > 1]


def _is_wide(model: Model, flow: Flow, method: str) -> bool:
    """Whether its budget could hide a fault in one layer. Under float32's precision, any could."""
    graph = model.exported[method].program.graph if model.exported else None
    if flow.precision.bits < FLOAT32.bits or (graph and any(map(cuts.is_coarse, graph.nodes))):
        return True
    shares = (
        expected.budget_share
        for call in _ordinary_calls(model, method)[:1]
        for expected in model.expected[call.name]
        if expected.values.size and expected.dtype != "NoneType"
    )
    return any(share is None or share > _SHARP for share in shares)


def _cut_programs(
    model: Model, method: str, flow: Flow, folder: Path, failing: InputSet | None = None
) -> Iterator[CutProgram]:
    """With every cut. Then, if asked for, two that between them fuse each layer with the next."""
    tracker, calls = Tracker.aside(), _ordinary_calls(model, method)
    first = failing or calls[0]
    alike = [call for call in calls if call is not first and _form(call) == _form(first)]
    judged = [first] if failing else [first, *alike[: _MOST_CALLS - 1]]
    with tracker.stage(Stage.EXPORT):
        network = Network(model.exported[method])
    for parity in (None, 0, 1):
        chosen = [cut for cut in network.cuts if parity in (None, cut.depth % 2)]
        severed = network.severed(chosen)
        cut = _answered(model, network, severed, judged, flow, tracker)
        own_folder = Path(tempfile.mkdtemp(dir=folder))
        # The flow's own bounds are for the whole model.
        bare = replace(flow, min_sqnr=None, tolerance=None, partitions=None)
        prepared = prepare.lowered(prepare.traced(cut, tracker), bare, own_folder, tracker)
        place = {node: at for at, node in enumerate(severed.ends)}
        # Only before its first call is a program's state known to be the reference's.
        fresh = model.built.input_sets[:1] if network.state else judged
        yield CutProgram(
            prepared,
            severed.segments,
            severed.layers,
            [number for number, cut in enumerate(network.cuts) if cut in chosen],
            [cut.level for cut in chosen],
            [place.get(node) for node in network.returned],
            [call.name for call in judged if any(call is other for other in fresh)],
        )


def _ordinary_calls(model: Model, method: str) -> list[InputSet]:
    return [c for c in model.built.input_sets if c.method == method and c.origin != Origin.EXTREME]


def _form(call: InputSet) -> list[object]:
    return [getattr(leaf, "shape", leaf) for leaf in call.leaves()]


def _answered(
    model: Model,
    network: Network,
    severed: Severed,
    judged: Sequence[InputSet],
    flow: Flow,
    tracker: Tracker,
) -> Model:
    """The severed graph as a case, whose inputs are the values that the reference has there."""
    method, module = model.exported[judged[0].method], network.module
    ends: dict[Any, list[Any]] = {node: [] for node in severed.ends}
    ends |= {cut.node: [cut.dequantize] for cut in severed.cuts if cut.dequantize}
    names, calls, expected = {call.name for call in judged}, list[InputSet](), {}
    earlier = (call for call in model.built.input_sets if call.method == judged[0].method)
    with tracker.stage(Stage.REFERENCE), reference.restoring(module.buffers()):
        for call in itertools.takewhile(lambda _: len(calls) < len(names), earlier):
            inputs = method.in_layout(call).leaves()
            state = [operator.attrgetter(node.target)(module).clone() for node in network.state]
            if call.name in names:
                forced = Forced(module, ends, Arithmetic(flow.precision, flow.wider_bounds))
                forced.call(method.in_layout(call).leaves())
                values = (forced.values[cut.node] for cut in severed.cuts)
                calls.append(
                    InputSet(call.name, (*inputs, *state, *values), origin=Origin.ORDINARY)
                )
                expected[call.name] = [_compact(forced.expected[node]) for node in severed.ends]
            elif network.state:
                Forced(module, {}, None).call(inputs)
    return Model(BuiltCase(severed.module, calls), expected, expected)


def _compact(expected: Expected) -> Expected:
    """In float32, rounded outwards: a network's values are many."""
    budget = expected.budget
    if not budget or expected.values.dtype != np.float64 or expected.dtype == "float64":
        return expected
    with np.errstate(all="ignore"):
        low, high, noise, values = (
            np.asarray(a, np.float32)
            for a in (budget.low, budget.high, budget.noise, expected.values)
        )
        low = np.where(low > budget.low, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.where(high < budget.high, np.nextafter(high, np.float32(np.inf)), high)
    return replace(expected, values=values, budget=replace(budget, low=low, high=high, noise=noise))
