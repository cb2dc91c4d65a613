"""The steps from a case to a `Prepared`, which the sources share. Each raises a `Failure`."""

import copy
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.dependencies.states import digest_of
from etconform.harness.explore import noise, screening
from etconform.harness.explore.dimensions import Dimensions
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import grids
from etconform.harness.prepared import Prepared, PreparedCall, is_nothing
from etconform.harness.requirements import Requirements
from etconform.harness.result import NOT_RUN, Blame, Outcome, Result, Stage
from etconform.harness.stages import (
    export,
    fed_back,
    lower,
    quantize,
    reference,
    script_lines,
    serialize,
)
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import fidelity
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output
from etconform.harness.verdict.precision import INT8

Answers = Mapping[str, Sequence[Expected]]

_UNSEEN = (
    "The graph that export() lowered was out of sight, so the program was held to the model as it "
    "was given. If export() quantizes, let model() give the quantized model, or lower it in this "
    "process."
)
_UNSHARED = (
    "The methods keep state, and the program does not share it between them. Serialize it with "
    "MemoryPlanningPass(share_mutable_buffers=True)."
)


@dataclass(frozen=True)
class Model:
    """A built case with its right answers, by input set.

    Attributes:
        eager: The module's own answers.
        expected: What a program is held to. On a quantized flow, the quantized graph's answers.
        exported: Each method's graph, once it is traced.
        is_quantized: Whether `expected` comes from quantized graphs, whoever quantized them.
        edge: What a flow's `export` made. If that was seen, it lowered `exported` with
            `partitioners`.
        is_blank: Whether the given calls show nothing, so that the explored ones must.
        dimensions: Of each method, once it is explored.
        describe: Says what was explored, given the calls that are left.
        deferred: Gives the real budgets of the explored calls, if `expected` has stand-ins.
        screens_quantized: Whether those of its quantized graphs may have stand-ins.
        held_again: Works out the answers of the quantized graphs anew.
        noisy: The case as it came, if `built` has its noise held fixed.
    """

    built: BuiltCase
    eager: Answers = field(default_factory=dict)
    expected: Answers = field(default_factory=dict)
    exported: Mapping[str, Exported] = field(default_factory=dict)
    quantization_snrs: Sequence[float | None] = ()
    is_quantized: bool = False
    edge: Any = None
    partitioners: Sequence[Any] | None = None
    is_blank: bool = False
    dimensions: Mapping[str, Dimensions] = field(default_factory=dict)
    describe: Callable[[Sequence[InputSet]], str] | None = None
    deferred: Callable[[], Answers] | None = None
    screens_quantized: bool = False
    held_again: Callable[[], "Model"] | None = None
    noisy: BuiltCase | None = None

    @property
    def calls(self) -> list[PreparedCall]:
        return list(map(self._prepared, self.built.input_sets))

    def _prepared(self, call: InputSet) -> PreparedCall:
        expected, eager = self.expected.get(call.name, ()), self.eager.get(call.name, ())
        prepared = PreparedCall(call.name, call.method, call.leaves(), expected, call.carried)
        prepared = replace(prepared, unplanned=self._why_unplanned(call))
        is_measured = self.is_quantized and call.origin != Origin.EXPLORED
        floats = fidelity.ordered_like(eager, expected) if is_measured else ()
        return replace(prepared, unquantized=floats)

    def _why_unplanned(self, call: InputSet) -> str:
        method = self.exported.get(call.method)
        dimensions = self.dimensions.get(call.method)
        if method and not dimensions and call.origin == Origin.GIVEN:
            dimensions = Dimensions(method) if method.program.range_constraints else None
        return dimensions.why_unplanned(call) if dimensions else ""

    def requirements(self, flow: Flow, prebuilt: bool = False) -> Requirements:
        snrs, bounds = self.quantization_snrs, (flow.tolerance, flow.partitions)
        scores = self.built.gives_scores
        return Requirements(flow.delegates, prebuilt, flow.min_sqnr, snrs, *bounds, scores)


def answered(case: BuiltCase, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    """A model that is explored has its noise held fixed, if it draws any."""
    try:
        return _answered(case, flow, tracker, budgets)
    except Failure as failure:
        if case.explore_seed is None or not isinstance(failure.__cause__, reference.DrawsNoise):
            raise
        with tracker.stage(Stage.EXPORT):
            held = noise.held(case)
        if not held:
            raise
    return replace(_answered(held, flow, tracker, budgets), noisy=case)


def _answered(case: BuiltCase, flow: Flow, tracker: Tracker, budgets: bool) -> Model:
    # A quantized flow is judged against its quantized graph, which brings the budgets.
    is_quantized = flow.quantizes or case.is_quantized
    rounding = arithmetic(flow, tracker) if budgets and not is_quantized else None
    with tracker.stage(Stage.REFERENCE):
        eager = reference.of_eager(case, rounding, tracker.announce)
    tracker.facts.input_sets = dict.fromkeys(eager, NOT_RUN)
    kept = [call for call in case.input_sets if call.name in eager]
    return Model(replace(case, input_sets=kept), eager, eager, is_quantized=is_quantized)


def traced(model: Model, tracker: Tracker) -> Model:
    with tracker.stage(Stage.EXPORT):
        exported = export.export(model.built)
    for call in model.built.input_sets[1:]:
        if call.origin == Origin.GIVEN and (reason := exported[call.method].why_refuses(call)):
            signature = "an input that the case did not declare"
            advice = "Give inputs like the first, or declare what varies in dynamic_shapes."
            message = f'input set "{call.name}" is {signature}\n{reason}\n{advice}'
            raise Failure(Outcome.SKIPPED, Stage.EXPORT, Blame.CASE, message, signature)
    return replace(model, exported=exported)


def quantized(model: Model, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    if not model.is_quantized:
        return model
    return held_to_graphs(converted(model, flow, tracker), flow, tracker, budgets)


def converted(model: Model, flow: Flow, tracker: Tracker) -> Model:
    """With quantized graphs, and still with the float model's answers."""
    with tracker.stage(Stage.QUANTIZE):
        return replace(model, exported=quantize.quantize(model.built, model.exported, flow))


def held_to_graphs(model: Model, flow: Flow, tracker: Tracker, budgets: bool) -> Model:
    again = functools.partial(held_to_graphs, model, flow, tracker, budgets)
    if not flow.quantizes:
        flow = replace(flow, precision=flow.precision.meet(INT8))
    with tracker.stage(Stage.QUANTIZE):
        rounding = arithmetic(flow, tracker) if budgets else None
        expected, deferred = _screened(model, rounding, tracker)
        model = replace(_keeping_to(model, expected, tracker.facts), deferred=deferred)
        first = next(name for name, answers in expected.items() if not is_nothing(answers))
        snrs = quantize.snrs(model.eager[first], expected[first])
        built = fed_back.following(model.built, expected)
        held = replace(model, built=built, expected=expected, held_again=again)
        if not built.is_quantized:
            return replace(held, quantization_snrs=snrs)
        # There is no float model to measure a cost against. But the graph must be the model.
        if budgets and any(grids.replacements(m.program.graph) for m in model.exported.values()):
            expected = _of_graphs(model, Exported.traced, arithmetic(flow, tracker), tracker)
    for name in expected if budgets else ():
        answers = [Output(answer.dtype, answer.values) for answer in model.eager[name]]
        for found in compare(answers, expected[name]).mismatches:
            signature = "the exported graph differs from the quantized model"
            message = f'{signature}\ninput set "{name}": {found.detail}'
            blame = Blame.PIPELINE if flow.export else Blame.EXPORT
            raise Failure(Outcome.OUTPUT_MISMATCH_FAIL, Stage.EXPORT, blame, message, signature)
    return held


def _screened(
    model: Model, rounding: Arithmetic | None, tracker: Tracker
) -> tuple[Answers, Callable[[], Answers] | None]:
    """The quantized graphs' answers. Where some are stand-ins, the function gives the real ones."""
    built = model.built

    def answers(calls: list[InputSet], rounding: Arithmetic | None) -> Answers:
        some = replace(model, built=replace(built, input_sets=calls))
        return _of_graphs(some, Exported.as_reference, rounding, tracker)

    is_chained = any(call.carried for call in built.input_sets)
    if not (rounding and model.screens_quantized) or built.is_quantized or is_chained:
        return answers(built.input_sets, rounding), None
    given = [call for call in built.input_sets if call.origin != Origin.EXPLORED]
    explored, expected = built.input_sets[len(given) :], answers(given, rounding)
    real = functools.cache(lambda: answers(explored, rounding))
    examples = {call.method: expected[call.name] for call in given}
    screens = screening.screens(answers(explored, None), explored, examples, is_quantized=True)
    return {**expected, **(screens or real())}, real if screens else None


def _of_graphs(
    model: Model, graph_of: Callable[[Exported], Any], rounding: Arithmetic | None, tracker: Tracker
) -> Answers:
    modules = {name: graph_of(method) for name, method in model.exported.items()}
    calls = [model.exported[call.method].in_layout(call) for call in model.built.input_sets]
    with reference.restoring(b for module in modules.values() for b in module.buffers()):
        return reference.expectations(modules, calls, rounding, tracker.announce)


def as_delegated(model: Model, undelegated: Sequence[Any] | None) -> Model:
    """A flow's `dynamic_grid` holds only for what its backend took. None stands for any node."""
    changed = [grids.unmark(m.program.graph, undelegated) for m in model.exported.values()]
    return model.held_again() if any(changed) and model.held_again else model


def _keeping_to(model: Model, answers: Answers, facts: Result) -> Model:
    """Up to the first explored call with no answer, which may have left its mark on the state."""
    built = model.built
    calls = list(itertools.takewhile(lambda call: call.name in answers, built.input_sets))
    facts.explored_sets = {c.name: NOT_RUN for c in calls if c.origin == Origin.EXPLORED}
    return replace(model, built=replace(built, input_sets=calls))


def edge_of(model: Model, flow: Flow, tracker: Tracker) -> Any:
    with tracker.stage(Stage.LOWER):
        edge = model.edge or lower.lower(model.exported, flow)
        # A flow's own `lower` may have given anything.
        lower.graphs(edge)
    return edge


def with_edge(model: Model, flow: Flow, tracker: Tracker) -> tuple[Model, Any]:
    """The model as its backend has taken it, and the `EdgeProgramManager`."""
    with script_lines.noted_in(tracker.facts, model.exported, flow):
        edge = edge_of(model, flow, tracker)
    left = lower.delegation_of(edge).left if model.held_again else {}
    return as_delegated(model, [node for nodes in left.values() for node in nodes]), edge


def lowered(
    model: Model,
    flow: Flow,
    folder: Path,
    tracker: Tracker,
    inspect: Callable[[Any], object] = lambda edge: None,
) -> Prepared:
    """`inspect` is shown the `EdgeProgramManager`, before serializing changes it."""
    return serialized(*with_edge(model, flow, tracker), flow, folder, tracker, inspect)


def serialized(
    model: Model,
    edge: Any,
    flow: Flow,
    folder: Path,
    tracker: Tracker,
    inspect: Callable[[Any], object] = lambda edge: None,
    then: Callable[[Any, Sequence[Path]], object] = lambda manager, data_files: None,
) -> Prepared:
    """`then` is shown the `ExecutorchProgramManager`, and its data files."""
    graphs = lower.graphs(edge)
    lower.delegation_of(edge).note_in(tracker.facts)
    inspect(edge)
    copies = copy.deepcopy(graphs) if flow.executor and flow.executor.reads_graphs else None
    program = folder / "program.pte"
    with tracker.stage(Stage.SERIALIZE):
        written = serialize.serialize(edge, flow, program)
    note_program(tracker.facts, program)
    then(written.manager, written.data_files)
    warnings = [*written.warnings, *(written.needs if tracker.facts.is_users else ())]
    tracker.facts.warnings += [text for text in warnings if text not in tracker.facts.warnings]
    tracker.facts.uninitialized = written.uninitialized
    methods, calls = list(model.exported or model.built.examples), model.calls
    if model.edge and not model.exported:
        calls = [replace(call, caveat=_UNSEEN) for call in calls]
    elif written.lacks_shared_state:
        alone = len(list(itertools.takewhile(lambda call: call.method == methods[0], calls)))
        calls[alone:] = [replace(call, caveat=_UNSHARED) for call in calls[alone:]]
    parts = (written.kernels, calls, model.requirements(flow), copies, written.data_files)
    return Prepared(program, methods, *parts, has_state=written.has_state)


def arithmetic(flow: Flow, tracker: Tracker) -> Arithmetic:
    made = Arithmetic(flow.precision, flow.wider_bounds)
    made.wider_bounds_used = tracker.facts.wider_bounds
    return made


def note_program(result: Result, path: Path) -> None:
    result.pte_bytes, result.pte_sha256 = path.stat().st_size, digest_of(path)
