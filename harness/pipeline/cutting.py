"""Decides which networks are judged in segments, and on which calls."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline import prepare
from etconform.harness.pipeline.cut_programs import cut_programs
from etconform.harness.pipeline.execute import outputs_of
from etconform.harness.pipeline.prepare import Model
from etconform.harness.pipeline.segment_verdict import SWITCHED_OFF, doubt_after
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import CutNetwork, CutProgram, Prepared
from etconform.harness.result import Outcome, Result
from etconform.harness.segments import cuts
from etconform.harness.settings import Settings
from etconform.harness.stages.build import InputSet, Origin
from etconform.harness.verdict.precision import FLOAT32

# A fault in one layer is often a hundredth of its size by the time that it reaches the output.
_SHARP = 1e-3
_MOST_CALLS = 3


def network(
    prepared: Prepared, model: Model, flow: Flow, settings: Settings, folder: Path
) -> CutNetwork | None:
    """If a sharp pass needs one. Only for a bundle are its programs made at once."""
    if not model.exported and any(_is_wide(model, flow, method) for method in prepared.methods):
        try:
            model = prepare.traced(model, Tracker.aside())
        except Failure:
            return CutNetwork(doubt="it cannot be exported, and so cannot be cut")
    if not (methods := [name for name in _deep_methods(model) if _is_wide(model, flow, name)]):
        return None
    if not settings.segments:
        return SWITCHED_OFF
    judged = [call for method in methods for call in _first_alike(_ordinary_calls(model, method))]
    programs = cut_programs(model, judged, flow, folder)
    if settings.pte:
        return _if_ours_agrees(programs, prepared, model, flow, folder)
    if flow.export and model.partitioners is None:
        return CutNetwork(doubt="export() lowered it out of sight, so no cut copy can be made")
    return _made(programs) if settings.artifact_dir else CutNetwork(programs)


def around_failure(model: Model, flow: Flow, folder: Path, result: Result) -> CutNetwork | None:
    """The network of the first ordinary call that was wrong, however narrow its budget."""
    if flow.export and model.partitioners is None:
        return None
    wrong = [n for n, o in result.failing_sets.items() if o == Outcome.OUTPUT_MISMATCH_FAIL]
    for method in _deep_methods(model) if wrong else ():
        if call := next((c for c in _ordinary_calls(model, method) if c.name in wrong), None):
            return CutNetwork(cut_programs(model, [call], flow, folder))
    return None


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


def _ordinary_calls(model: Model, method: str) -> list[InputSet]:
    return [c for c in model.built.input_sets if c.method == method and c.origin != Origin.EXTREME]


def _first_alike(calls: Sequence[InputSet]) -> list[InputSet]:
    return [call for call in calls if call.shapes() == calls[0].shapes()][:_MOST_CALLS]
