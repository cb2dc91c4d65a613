"""What blame learns from a case's graphs. A worker does this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from etconform.harness.case import Case, NamedCase
from etconform.harness.diagnose import own_faults
from etconform.harness.failure import DEATHS
from etconform.harness.flow import Flow
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import building, fresh, prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower, own_export, reference
from etconform.harness.stages.build import BuiltCase, InputSet
from etconform.harness.stages.lowered_graph import LoweredGraph
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Output


@dataclass(frozen=True)
class Examined:
    """The `blame`, if the graphs settle it. `writes_buffers` is asked only of a wrong output."""

    blame: Blame | None = None
    has_buffers: bool = False
    writes_buffers: bool = False
    has_own_serializing: bool = False


def examine(
    case: NamedCase,
    flow: Flow,
    settings: Settings,
    failure: Result,
    is_users: bool,
    tracker: Tracker,
) -> Examined | None:
    """None if the graphs are out of sight."""
    built = building.built(case, flow, settings, tracker)
    # In eager, a graph quantizes as it says.
    flow = replace(flow, dynamic_grid=None)
    model = fresh.graphed(prepare.answered(built, flow, tracker), flow, tracker)
    if not model.exported:
        return None
    # A graph that is itself the reference is right, though a pass has since edited its weights.
    is_reference = model.edge and model.is_quantized
    if failure.result not in DEATHS and not is_reference and _graph_is_wrong(model, failure):
        if model.edge:
            return Examined(Blame.PIPELINE)
        return Examined(Blame.QUANTIZER if flow.quantizes else Blame.EXPORT)
    is_wrong = failure.result == Outcome.OUTPUT_MISMATCH_FAIL
    if is_wrong and is_users and (blame := own_faults.of_wrong_graph(model, flow, failure)):
        return Examined(blame)
    signatures = (method.program.graph_signature for method in model.exported.values())
    has_buffers = any(signature.buffers for signature in signatures)
    writes = is_wrong and has_buffers and bool(failure.partitions) and _writes_buffers(model)
    serializes = is_wrong and model.edge and own_export.without_own_serializing(model.edge)
    return Examined(None, has_buffers, writes, bool(serializes))


def leftovers(case: NamedCase, flow: Flow, settings: Settings, failure: Result) -> Case:
    """Only the operators that were left to the portable kernels, fed with right values."""
    aside = Tracker.aside()
    built = building.built(case, flow, settings, aside)
    model = fresh.graphed(prepare.answered(built, flow, aside, False), flow, aside, False)
    calls = _like_the_first_failure(model.built, failure)
    program = lower.graphs(prepare.edge_of(model, flow, aside))[calls[0].method]
    return replace(_leftovers(program, calls), names=[call.name for call in calls])


def _graph_is_wrong(model: Model, result: Result) -> bool:
    """Whether the exported graph, run in eager, fails every input set that the program failed."""
    if not result.failing_sets:
        return False
    with Tracker.aside().stage(Stage.EXPORT):
        modules = {name: method.program.module() for name, method in model.exported.items()}
    with reference.restoring(b for module in modules.values() for b in module.buffers()):
        for input_set in model.built.input_sets:
            try:
                call = model.exported[input_set.method].in_layout(input_set)
                [got] = reference.expectations(modules, [call], None).values()
            except Exception:
                continue
            outputs = [Output(output.dtype, output.values) for output in got]
            right = not compare(outputs, model.expected[input_set.name]).mismatches
            if right and input_set.name in result.failing_sets:
                return False
    return True


def _writes_buffers(model: Model) -> bool:
    programs = (method.program.run_decompositions({}) for method in model.exported.values())
    with Tracker.aside().stage(Stage.EXPORT):
        return any(program.graph_signature.buffers_to_mutate for program in programs)


def _like_the_first_failure(built: BuiltCase, result: Result) -> list[InputSet]:
    """The input sets that one program with static shapes can take."""

    def form(input_set: InputSet) -> object:
        return input_set.method, [getattr(leaf, "shape", leaf) for leaf in input_set.leaves()]

    ran = [input_set for input_set in built.input_sets if input_set.name in result.all_sets]
    first = next((s for s in ran if s.name in result.failing_sets), ran[0])
    return [input_set for input_set in ran if form(input_set) == form(first)]


class _Leftovers(torch.nn.Module):
    """A lowered graph with no delegates: what they give is an input, what they take an output."""

    def __init__(self, graph: LoweredGraph) -> None:
        super().__init__()
        self.lowered = graph

    def forward(self, inputs: list[Any], from_delegates: list[list[Any]]) -> list[Any]:
        given = iter(from_delegates)
        taken: list[Any] = []

        def stand_in(_: Any, operands: Sequence[Any]) -> list[Any]:
            taken.extend(o.clone() for o in operands if isinstance(o, torch.Tensor))
            return next(given)

        return self.lowered.run(inputs, stand_in) + taken


def _leftovers(program: torch.export.ExportedProgram, calls: list[InputSet]) -> Case:
    graph = LoweredGraph(program)

    def inputs_for(call: InputSet) -> tuple[list[Any], list[list[Any]]]:
        from_delegates = []

        def in_eager(lowered: Any, operands: Sequence[Any]) -> list[Any]:
            outputs = torch.ops.higher_order.executorch_call_delegate(lowered, *operands)
            from_delegates.append([output.clone() for output in outputs])
            return list(outputs)

        with torch.no_grad():
            graph.run(call.copy().leaves(), in_eager)
        return call.leaves(), from_delegates

    first, *more = map(inputs_for, calls)
    return Case(_Leftovers(LoweredGraph(program)), first, more_inputs=more)
