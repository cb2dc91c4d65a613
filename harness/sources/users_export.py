"""A program that a user's `export` makes, in the place of the stages from `export` on."""

from dataclasses import replace

from etconform.harness.explore.dimensions import Dimensions
from etconform.harness.failure import Failure
from etconform.harness.faults import masking
from etconform.harness.flow import Flow
from etconform.harness.result import NOT_RUN, Blame, Outcome, Stage
from etconform.harness.sources import by_flow, exploring, prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import export, given_model, own_export, reference
from etconform.harness.stages.build import BuiltCase, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker


def graphed(model: Model, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    """With what `export` made, and with the graphs that it lowered, if they were seen."""
    assert flow.export
    built = model.built
    with tracker.stage(Stage.LOWER), masking.applied(flow.keep_out):
        edge, source = own_export.run(flow.export, built.module, built.examples[built.main_method])
    if not source.programs:
        source_of_calls = by_flow.graphed if model.is_quantized else exploring.explored
        model = source_of_calls(model, flow, tracker, budgets)
        return replace(model, edge=edge, exported={})
    exported = _exported(built, source)
    model = replace(model, edge=edge, exported=exported, partitioners=source.partitioners)
    if source.quantized and not (built.is_quantized and _adds_none(built, exported, tracker)):
        kept = reference.within_range(built.input_sets, flow.precision, quantized=True)
        tracker.facts.input_sets = {call.name: NOT_RUN for call in kept}
        # Its module is no longer the quantized model, even if it came as one.
        case = replace(built, input_sets=kept, is_quantized=False)
        model = replace(model, built=case, is_quantized=True)
    own = {} if built.explore_seed is None else exploring.graphs_of(built, tracker)
    for name, graph in own.items():
        for lost in Dimensions(graph).lost_in(Dimensions(exported[name])):
            raise _misfit(
                f"export() made a program that does not take {lost}, which the case declares"
            )
    model = exploring.explored(model, flow, tracker, budgets, own=own)
    exploring.check_graphs(model, tracker)
    return prepare.held_to_graphs(model, flow, tracker, budgets) if model.is_quantized else model


def _exported(built: BuiltCase, source: own_export.Source) -> dict[str, Exported]:
    exported = {}
    for name, example in built.examples.items():
        if name not in source.programs:
            raise _misfit(f"the case calls {name}, and export() made no such method")
        module = source.quantized.get(name, built.module)
        exported[name] = Exported(source.programs[name], module, example, None)
    for call in built.input_sets:
        if call.origin == Origin.GIVEN and (reason := exported[call.method].why_refuses(call)):
            raise _misfit(f'export() made a program that cannot take "{call.name}"\n{reason}')
    return exported


def _adds_none(built: BuiltCase, exported: dict[str, Exported], tracker: Tracker) -> bool:
    """Whether the graphs quantize no more than the model that came quantized."""
    with tracker.stage(Stage.EXPORT):
        return _quantizing(exported) <= _quantizing(export.export(built))


def _quantizing(exported: dict[str, Exported]) -> int:
    return sum(given_model.quantizing_operators(m.program.graph_module) for m in exported.values())


def _misfit(message: str) -> Failure:
    mark = "the program does not take the case's calls"
    return Failure(Outcome.LOWER_FAIL, Stage.LOWER, Blame.PIPELINE, message, mark)
