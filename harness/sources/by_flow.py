"""A program that a flow lowers."""

from pathlib import Path

from etconform.harness.cost.left_out import Refusals
from etconform.harness.cost.measuring import Measure
from etconform.harness.explore.calls import Bounds
from etconform.harness.flow import Flow
from etconform.harness.settings import Settings
from etconform.harness.sources import exploring, prepare
from etconform.harness.sources.cutting import Cutter
from etconform.harness.sources.made import Made
from etconform.harness.sources.prepare import Model
from etconform.harness.tracker import Tracker


def graphed(
    model: Model, flow: Flow, tracker: Tracker, budgets: bool = True, bounds: Bounds | None = None
) -> Model:
    """With its graphs and its explored calls, and the graphs' answers if they are quantized."""
    model = exploring.explored(prepare.traced(model, tracker), flow, tracker, budgets, bounds)
    exploring.check_graphs(model, tracker)
    return prepare.quantized(model, flow, tracker, budgets)


def made(
    model: Model,
    flow: Flow,
    settings: Settings,
    folder: Path,
    tracker: Tracker,
    refusals: Refusals | None = None,
) -> Made:
    """With `refusals`, its cost is measured."""
    model, edge = prepare.with_edge(model, flow, tracker)
    calls, kind = model.built.input_sets, (flow.delegates, model.is_quantized)
    measure = refusals and Measure(tracker.facts, calls, refusals, *kind)
    hooks = (measure.lowered, measure.serialized) if measure else ()
    prepared = prepare.serialized(model, edge, flow, folder, tracker, *hooks)
    is_unseen = flow.export and model.partitioners is None
    obstacle = "export() lowered it out of sight, so no cut copy can be made" if is_unseen else ""
    network = Cutter(model, flow, settings, folder, obstacle).network
    return Made(prepared, network, model, anatomy=measure.anatomy if measure else None)
