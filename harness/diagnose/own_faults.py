"""Asks whether a failure lies in the lowering that the user wrote."""

import functools
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

import torch

from etconform.harness.execute import execute
from etconform.harness.failure import Failure
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, own_export
from etconform.harness.stages.lowered_graph import LoweredGraph
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import raw
from etconform.harness.verdict.compare import compare

_OF_BACKENDS = ("executorch.backends.", "executorch.exir.backend.")


def is_users(flow: Flow) -> bool:
    """The `lower` of a registered or built-in flow is its vendor's, and part of the backend."""
    function = flow.lower
    while isinstance(function, functools.partial):
        function = function.func
    built_in = str(getattr(function, "__module__", "")).startswith("etconform.backends.")
    return bool(flow.export or (flow.lower and not (flow.backend or built_in)))


def raises_outside_the_backend(model: Model, flow: Flow) -> bool:
    """Lowers again, and looks at whose code the error passed through."""
    try:
        prepare.edge_of(prepare.graphed(model, flow, Tracker.aside(), False), flow, Tracker.aside())
    except Failure as failure:
        error, modules = failure.__cause__, list[str]()
        while error:
            frames = traceback.walk_tb(error.__traceback__)
            modules += [frame.f_globals.get("__name__", "") for frame, _ in frames]
            error = error.__cause__ or error.__context__
        return not any(module.startswith(_OF_BACKENDS) for module in modules)
    return False


def of_running(model: Model, flow: Flow, result: Result) -> Blame | None:
    if result.result != Outcome.OUTPUT_MISMATCH_FAIL:
        return None
    if _is_wrong_in_eager(model, flow, result):
        bare = replace(model, edge=None)
        return Blame.EXPORT if _is_wrong_in_eager(bare, NO_DELEGATE, result) else Blame.PIPELINE
    if model.edge and (plain := own_export.without_own_serializing(model.edge)):
        tracker = Tracker.aside()
        with tracker.ending(), tempfile.TemporaryDirectory() as folder:
            prepared = prepare.lowered(replace(model, edge=plain), flow, Path(folder), tracker)
            execute(prepared, flow.executor, tracker)
        return Blame.PIPELINE if tracker.result.result.passed else None
    return None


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
