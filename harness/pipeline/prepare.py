"""The first half of the path: from a case to a `Prepared`. Each step raises a `Failure`."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etconform.harness.bundle.artifact import digest_of
from etconform.harness.case import NamedCase
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.pipeline.tracker import Tracker
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.requirements import Requirements
from etconform.harness.result import NOT_RUN, Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.stages import build, export, lower, quantize, reference, serialize
from etconform.harness.stages.build import BuiltCase, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected

Answers = Mapping[str, Sequence[Expected]]


@dataclass(frozen=True)
class Model:
    """A built case with its right answers, by input set.

    Attributes:
        eager: The module's own answers.
        expected: What a program is held to. On a quantized flow, the quantized graph's answers.
        exported: Each method's graph, once it is traced.
    """

    built: BuiltCase
    eager: Answers = field(default_factory=dict)
    expected: Answers = field(default_factory=dict)
    exported: Mapping[str, Exported] = field(default_factory=dict)
    quantization_snrs: Sequence[float | None] = ()

    @property
    def calls(self) -> list[PreparedCall]:
        return [
            PreparedCall(call.name, call.method, call.leaves(), self.expected.get(call.name, ()))
            for call in self.built.input_sets
        ]

    def requirements(self, flow: Flow, prebuilt: bool = False) -> Requirements:
        snrs, bounds = self.quantization_snrs, (flow.tolerance, flow.partitions)
        return Requirements(flow.delegates, prebuilt, flow.min_sqnr, snrs, *bounds)


def prepare(
    case: NamedCase, flow: Flow, settings: Settings, folder: Path, tracker: Tracker
) -> tuple[Prepared, Model]:
    """Lowers the case into `folder`, or takes the user's own program."""
    # A whole model's take as long as lowering, and only a run or a bundle has a use for them.
    budgets = not (case.whole_model and flow.why_only_lowers() and not settings.artifact_dir)
    model = answered(built(case, flow, settings, tracker), flow, tracker, budgets)
    if not settings.pte or flow.quantizes:
        model = quantized(traced(model, tracker), flow, tracker, budgets)
    if not settings.pte:
        return lowered(model, flow, folder, tracker), model
    _note_program(tracker.result, settings.pte)
    requirements = model.requirements(flow, prebuilt=True)
    return Prepared(settings.pte, list(model.built.examples), (), model.calls, requirements), model


def built(case: NamedCase, flow: Flow, settings: Settings, tracker: Tracker) -> BuiltCase:
    with tracker.stage(Stage.BUILD):
        made = build.build(case, settings.seed)
        tracker.result.elements = made.elements
    kept = reference.within_range(made.input_sets, flow.precision, flow.quantizes)
    return replace(made, input_sets=kept)


def answered(case: BuiltCase, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    # A quantized flow is judged against its quantized graph, which brings the budgets.
    arithmetic = _arithmetic(flow, tracker) if budgets and not flow.quantizes else None
    with tracker.stage(Stage.REFERENCE):
        eager = reference.of_eager(case, arithmetic, tracker.announce)
    tracker.result.input_sets = dict.fromkeys(eager, NOT_RUN)
    kept = [call for call in case.input_sets if call.name in eager]
    return Model(replace(case, input_sets=kept), eager, eager)


def traced(model: Model, tracker: Tracker) -> Model:
    with tracker.stage(Stage.EXPORT):
        exported = export.export(model.built)
    for call in model.built.input_sets[1:]:
        if call.origin == Origin.GIVEN and (reason := exported[call.method].why_refuses(call)):
            mark = "an input that the case did not declare"
            cure = "Give inputs like the first, or declare what varies in dynamic_shapes."
            message = f'input set "{call.name}" is {mark}\n{reason}\n{cure}'
            raise Failure(Outcome.SKIPPED, Stage.EXPORT, Blame.CASE, message, mark)
    return replace(model, exported=exported)


def quantized(model: Model, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    if not flow.quantizes:
        return model
    with tracker.stage(Stage.QUANTIZE):
        exported = quantize.quantize(model.built, model.exported, flow)
        modules = {name: method.traced() for name, method in exported.items()}
        calls = [exported[call.method].in_layout(call) for call in model.built.input_sets]
        arithmetic = _arithmetic(flow, tracker) if budgets else None
        with reference.restoring(b for module in modules.values() for b in module.buffers()):
            expected = reference.expectations(modules, calls, arithmetic, tracker.announce)
        snrs = quantize.snrs(model.eager[calls[0].name], expected[calls[0].name])
    return replace(model, expected=expected, exported=exported, quantization_snrs=snrs)


def lowered(
    model: Model,
    flow: Flow,
    folder: Path,
    tracker: Tracker,
    inspect: Callable[[Any], object] = lambda edge: None,
) -> Prepared:
    """`inspect` is shown the `EdgeProgramManager`, before serializing changes it."""
    with tracker.stage(Stage.LOWER):
        edge = lower.lower(model.exported, flow)
        # A flow's own `lower` may have given anything.
        graphs = lower.graphs(edge)
    lower.count(graphs).note_in(tracker.result)
    inspect(edge)
    copies = copy.deepcopy(graphs) if flow.executor and flow.executor.reads_graphs else None
    program = folder / "program.pte"
    with tracker.stage(Stage.SERIALIZE):
        kernels = serialize.serialize(edge, flow, program)
    _note_program(tracker.result, program)
    methods = list(model.exported)
    return Prepared(program, methods, kernels, model.calls, model.requirements(flow), copies)


def _arithmetic(flow: Flow, tracker: Tracker) -> Arithmetic:
    arithmetic = Arithmetic(flow.precision, flow.wider_bounds)
    arithmetic.wider_bounds_used = tracker.result.wider_bounds
    return arithmetic


def _note_program(result: Result, path: Path) -> None:
    result.pte_bytes, result.pte_sha256 = path.stat().st_size, digest_of(path)
