"""Adds made-up calls to a user's model, with their right answers."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from etconform.harness.errors import InternalError, NoReference
from etconform.harness.explore import screening, summary
from etconform.harness.explore.calls import Bounds, Explorer
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import NOT_RUN, Blame, Outcome, Stage
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, given_model, reference
from etconform.harness.stages.build import BuiltCase, InputSet, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.compare import error_stats
from etconform.harness.verdict.expected import Expected

# In dB. A float graph computes what eager does. A quantized one only resembles it.
_SAME, _UNRELATED = 20.0, 3.0
_FEWEST_ELEMENTS = 16
# Budgets that take less are always worked out.
_SECONDS = 1.0


def explored(
    model: Model,
    flow: Flow,
    tracker: Tracker,
    budgets: bool = True,
    bounds: Bounds | None = None,
    own: Mapping[str, Exported] | None = None,
) -> Model:
    """Before it is quantized.

    `bounds` are those of a finished program. `own` are the model's graphs, if others are lowered.
    """
    built = model.built
    # A case with specs has drawn sets of its own.
    if built.explore_seed is None or any(call.origin != Origin.GIVEN for call in built.input_sets):
        return model
    graphs = model.exported or graphs_of(built, tracker)
    with tracker.stage(Stage.REFERENCE):
        try:
            explorer = Explorer(built, graphs, own or {}, model.is_quantized, bounds or {})
            explorer.explore()
        except Exception as error:
            # What the model raises on a made-up call never gets this far.
            raise InternalError(f"cannot make up calls: {type(error).__name__}: {error}") from error
        real = functools.cache(lambda: _answers(explorer, model, flow, tracker, budgets))
        is_slow = built.defers_budgets and not explorer.is_blank and explorer.seconds > _SECONDS
        screens = None
        if budgets and is_slow and not model.is_quantized:
            examples = {call.method: model.expected[call.name] for call in built.input_sets}
            screens = screening.screens(explorer.probe.answers, explorer.calls, examples)
        answers = screens or real()

    def deferred() -> Mapping[str, Sequence[Expected]]:
        """The program has made every call, so one with no answer has left its mark on the state."""
        names = itertools.takewhile(real().__contains__, (call.name for call in explorer.calls))
        return {name: real()[name] for name in names} if explorer.probe.written else real()

    kept = [call for call in explorer.calls if call.name in answers]
    calls, eager = [*built.input_sets, *kept], {**model.eager, **answers}
    tracker.facts.explored_sets = dict.fromkeys((call.name for call in kept), NOT_RUN)
    dropped = explorer.dropped + len(explorer.calls) - len(kept)
    # One example of zeros, or of state that has not moved yet, would leave its ranges empty.
    # A finished program was calibrated already, on the given calls at most.
    observes = bounds is None and (explorer.is_blank or bool(explorer.probe.written))
    return replace(
        model,
        built=replace(built, input_sets=calls, calibrates_on_explored=observes),
        eager=eager,
        expected=eager,
        is_blank=explorer.is_blank,
        deferred=deferred if screens else None,
        screens_quantized=is_slow and not explorer.probe.written,
        dimensions={m.name: m.dimensions for m in explorer.methods if m.dimensions},
        describe=lambda left: summary.line(explorer, left, dropped + len(calls) - len(left)),
    )


def graphs_of(built: BuiltCase, tracker: Tracker) -> Mapping[str, Exported]:
    """Of a model whose program we did not make. It may have none."""
    try:
        with tracker.beside().stage(Stage.EXPORT):
            graphs = export.export(built)
    except Failure as failure:
        if failure.broken:
            raise
        return {}
    refused = (graphs[call.method].why_refuses(call) for call in built.input_sets)
    return {} if any(refused) else graphs


def for_experiments(built: BuiltCase, flow: Flow) -> BuiltCase:
    """With the calls that a run of it makes."""
    if built.explore_seed is None:
        return built
    aside = Tracker.aside()
    model = prepare.traced(prepare.answered(built, flow, aside, budgets=False), aside)
    return explored(model, flow, aside, budgets=False).built


def _answers(
    explorer: Explorer, model: Model, flow: Flow, tracker: Tracker, budgets: bool
) -> Mapping[str, Sequence[Expected]]:
    built, probe = model.built, explorer.probe
    if model.is_quantized or not budgets or not explorer.calls:
        return {call.name: probe.answers[call.name] for call in explorer.calls}
    # The budget of state grows from call to call, so those are all made again.
    if probe.written:
        built = replace(built, input_sets=[*built.input_sets, *explorer.calls])
    else:
        built = replace(built, module=probe.after_given, input_sets=explorer.calls)
    try:
        return reference.of_eager(built, prepare.arithmetic(flow, tracker), tracker.announce)
    except NoReference:
        return {}


def check_graphs(model: Model, tracker: Tracker) -> None:
    """A quantized graph is its own reference, so nothing later would see what export got wrong."""
    exported = model.exported
    if not (model.describe and model.is_quantized) or model.built.is_quantized:
        return
    with tracker.stage(Stage.EXPORT):
        modules = {name: method.graph_module() for name, method in exported.items()}
    is_quantized = any(map(given_model.is_quantized, modules.values()))
    with reference.restoring(b for module in modules.values() for b in module.buffers()):
        for call in model.built.input_sets:
            method = exported[call.method]
            is_suspect = call.origin == Origin.EXPLORED and (
                not is_quantized or _has_a_new_one(call, method.example)
            )
            try:
                got = reference.answer(modules, method.in_layout(call))
                detail = _difference(got, model.eager[call.name], is_quantized)
            except Exception as error:
                detail = f"{type(error).__name__}: {error}"
            if detail and is_suspect:
                signature = "the exported graph differs from the model"
                message = f'{signature}\ninput set "{call.name}": {detail}'
                where = Outcome.OUTPUT_MISMATCH_FAIL, Stage.EXPORT, Blame.EXPORT
                raise Failure(*where, message, signature, input_set=call.name, calls=model.calls)


def _has_a_new_one(call: InputSet, example: InputSet) -> bool:
    """A dynamic size of 1, which export promises and never traces."""
    shapes = zip(call.leaves(), example.leaves(), strict=True)
    return any(
        size == 1 != usual
        for leaf, like in shapes
        for size, usual in zip(getattr(leaf, "shape", ()), getattr(like, "shape", ()), strict=True)
    )


def _difference(got: Sequence[Expected], wanted: Sequence[Expected], is_quantized: bool) -> str:
    for place, (one, other) in enumerate(zip(got, wanted, strict=False)):
        if one.values.shape != other.values.shape:
            return f"output {place} has shape {one.values.shape}, and not {other.values.shape}"
        if other.values.dtype.kind == "f" and (
            not is_quantized or other.values.size >= _FEWEST_ELEMENTS
        ):
            snr = error_stats(one.values, other.values).snr
            if snr is not None and snr < (_UNRELATED if is_quantized else _SAME):
                return f"output {place} has an SNR of {snr:.1f} dB against eager"
    return ""
