"""Makes a case's program now: by its flow, by the user's export, or from a finished file."""

import contextlib
import math
import shutil
from dataclasses import replace
from pathlib import Path

from etconform.harness.case import NamedCase
from etconform.harness.flow import Flow
from etconform.harness.result import Check, ModelStats
from etconform.harness.settings import Settings
from etconform.harness.sources import (
    by_flow,
    finished,
    prepare,
    refusals,
    users_export,
    users_model,
)
from etconform.harness.sources.made import Made
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import BuiltCase
from etconform.harness.tracker import Tracker


def made(
    case: NamedCase,
    built: BuiltCase,
    flow: Flow,
    settings: Settings,
    folder: Path,
    tracker: Tracker,
) -> Made:
    facts = tracker.facts
    if case.whole_model or case.is_users:
        facts.model = ModelStats()
    # A whole model's take as long as lowering, and only a run or a bundle has a use for them.
    budgets = not (case.whole_model and flow.why_only_lowers() and not settings.stores_programs)
    listens = case.is_users and not settings.stock
    with refusals.noted_in(facts) if listens else contextlib.nullcontext():
        model = prepare.answered(built, flow, tracker, budgets)
        if not case.given.pte or model.is_quantized or flow.export:
            model = graphed(model, flow, tracker, budgets)
        if case.given.pte:
            program = finished.made(case.given, model, flow, settings, folder, tracker)
        else:
            program = by_flow.made(model, flow, settings, folder, tracker)
    prepared = program.prepared
    if case.is_users:
        least = settings.min_sqnr
        if least is None and Check.LANGUAGE in case.checks:
            # Logits mean the same with a constant added, so their SQNR understates a model.
            least = -math.inf
        prepared = users_model.assessed(prepared, model, flow, least, facts)
        is_theirs = case.given.pte or flow.export or flow.serialize
        if is_theirs or facts.uninitialized:
            prepared = users_model.with_poisoned(prepared, model, folder, tracker)
    if case.keep_in:
        (kept := case.keep_in / str(facts.pte_sha256)).mkdir(exist_ok=True)
        for path in (prepared.program, *prepared.data_files):
            shutil.copy(path, kept)
    return replace(program, prepared=prepared, checks={**program.checks, **case.checks})


def graphed(model: Model, flow: Flow, tracker: Tracker, budgets: bool = True) -> Model:
    """With its graphs, and with their answers if they are quantized."""
    # A flow that quantizes hands its graph to the user's function, as a step of lowering.
    source = users_export.graphed if flow.export and not flow.quantizes else by_flow.graphed
    return source(model, flow, tracker, budgets)
