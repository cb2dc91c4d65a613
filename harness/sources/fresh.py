"""Makes a case's program now: by its flow, by the user's export, or from a finished file."""

import contextlib
import math
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from etconform.harness.case import NamedCase
from etconform.harness.cost.left_out import Refusals
from etconform.harness.explore import telling
from etconform.harness.explore.calls import Bounds
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import Check, Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import (
    by_flow,
    finished,
    frozen_state,
    noisy,
    prepare,
    refusals,
    unrounded,
    users_export,
    users_model,
)
from etconform.harness.sources.made import Made
from etconform.harness.sources.prepare import Model
from etconform.harness.stages.build import BuiltCase
from etconform.harness.stats import ModelStats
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
    heard = Refusals()
    with refusals.noted_in(heard) if listens else contextlib.nullcontext():
        model = prepare.answered(built, flow, tracker, budgets)
        if case.given.pte and not model.noisy:
            if model.is_quantized or flow.export:
                model = graphed(model, flow, tracker, budgets, finished.bounds(case.given, tracker))
            program = finished.made(case.given, model, flow, settings, folder, tracker)
        else:
            with _holding_noise(model, flow):
                model = graphed(model, flow, tracker, budgets)
            model = built.amend(model) if built.amend else model
            program = by_flow.made(
                model, flow, settings, folder, tracker, heard if facts.model else None
            )
    model, prepared = program.model, program.prepared
    if model.noisy:
        prepared = replace(prepared, noise=noisy.real_program(model, flow, folder, tracker))
        if case.given.pte:
            prepared = replace(prepared, noise=noisy.finished(prepared, case.given, tracker))
            program = replace(program, checks={Check.SIGNATURE: lambda subject: ()})
    if model.describe:
        calls = model.built.input_sets
        takes_tensors = any(torch.is_tensor(leaf) for call in calls for leaf in call.leaves())
        is_blank = takes_tensors and not telling.show_something(calls, model.expected)
        prepared = replace(prepared, explored=model.describe(calls), shows_nothing=is_blank)
    # The quantized graph is the reference, so what quantizing has broken would pass.
    if model.quantization_snrs and (case.is_users or not case.whole_model):
        frozen_state.check(model, tracker)
        unrounded.check(model, flow, tracker)
    if case.is_users:
        least = settings.min_sqnr
        if least is None and Check.LANGUAGE in case.checks:
            # Logits mean the same with a constant added, so their SQNR understates a model.
            least = -math.inf
        prepared = users_model.assessed(prepared, model, flow, least, tracker)
        is_theirs = (case.given.pte and not model.noisy) or flow.export or flow.serialize
        if is_theirs or facts.uninitialized:
            prepared = users_model.with_poisoned(prepared, model, folder, tracker)
    if case.keep_in:
        (kept := case.keep_in / str(facts.pte_sha256)).mkdir(exist_ok=True)
        ships = prepared.noise.prepared if prepared.noise else prepared
        for path in (ships.program, *ships.data_files):
            shutil.copy(path, kept)
    return replace(program, prepared=prepared, checks={**program.checks, **case.checks})


@contextlib.contextmanager
def _holding_noise(model: Model, flow: Flow) -> Iterator[None]:
    """A user's `export` is then given a graph, and may have counted on their own class."""
    try:
        yield
    except Failure as failure:
        if not (model.noisy and flow.export and failure.stage == Stage.LOWER):
            raise
        raise noisy.no_verdict("export() refuses it with that held fixed", str(failure)) from None


def graphed(
    model: Model, flow: Flow, tracker: Tracker, budgets: bool = True, bounds: Bounds | None = None
) -> Model:
    """With its graphs, and with their answers if they are quantized."""
    # A flow that quantizes hands its graph to the user's function, as a step of lowering.
    if flow.export and not flow.quantizes:
        return users_export.graphed(model, flow, tracker, budgets)
    return by_flow.graphed(model, flow, tracker, budgets, bounds)
