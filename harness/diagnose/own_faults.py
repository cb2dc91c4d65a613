"""Asks whether a failure lies in the lowering that the user wrote."""

import traceback
from dataclasses import replace
from typing import Any

import torch

from etconform.harness.case import NamedCase
from etconform.harness.failure import Failure
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.result import Blame, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import building, fresh, prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, own_export, serialize
from etconform.harness.stages.lowered_graph import LoweredGraph
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import compare

_OF_BACKENDS = ("executorch.backends.", "executorch.exir.backend.")


def raises_outside_the_backend(
    case: NamedCase, flow: Flow, settings: Settings, tracker: Tracker
) -> bool:
    """Lowers again, and looks at whose code the error passed through."""
    model = prepare.answered(building.built(case, flow, settings, tracker), flow, tracker, False)
    try:
        prepare.edge_of(fresh.graphed(model, flow, tracker, False), flow, tracker)
    except Failure as failure:
        error, modules = failure.__cause__, list[str]()
        while error:
            frames = traceback.walk_tb(error.__traceback__)
            modules += [frame.f_globals.get("__name__", "") for frame, _ in frames]
            error = error.__cause__ or error.__context__
        return not any(module.startswith(_OF_BACKENDS) for module in modules)
    return False


def of_wrong_graph(model: Model, flow: Flow, result: Result) -> Blame | None:
    if not _is_wrong_in_eager(model, flow, result):
        return None
    bare = replace(model, edge=None)
    return Blame.EXPORT if _is_wrong_in_eager(bare, NO_DELEGATE, result) else Blame.PIPELINE


def serialize_plainly(edge: Any) -> Any:
    """As any flow's graphs are, though the user's export has settings of its own."""
    return serialize.to_executorch(own_export.without_own_serializing(edge) or edge, NO_DELEGATE)


def _is_wrong_in_eager(model: Model, flow: Flow, result: Result) -> bool:
    """Whether the lowered graph fails every set that the program failed, though each delegate is
    replaced with the graph that it was given."""
    tracker, right = Tracker.aside(), set()
    graphs = LoweredGraph.of_methods(lower.graphs(prepare.edge_of(model, flow, tracker)))
    call_delegate = torch.ops.higher_order.executorch_call_delegate
    for call in model.built.input_sets:
        with tracker.stage(Stage.RUN), torch.no_grad():
            got = graphs[call.method].run(call.copy().leaves(), lambda d, x: call_delegate(d, *x))
        if not compare(list(map(raw.as_output, got)), model.expected[call.name]).mismatches:
            right.add(call.name)
    return not right & result.failing_sets.keys()
