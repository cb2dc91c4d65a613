"""Builds a case for a flow. A cached case needs no more, so this imports none of ExecuTorch."""

from dataclasses import replace

from etconform.harness.case import NamedCase
from etconform.harness.errors import BadCase
from etconform.harness.flow import Flow
from etconform.harness.result import Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import given_inputs
from etconform.harness.stages import build, fed_back, reference
from etconform.harness.stages.build import BuiltCase
from etconform.harness.stages.metric import Metric
from etconform.harness.tracker import Tracker


def metric_of(built: BuiltCase) -> Metric | None:
    return Metric(built) if built.metric else None


def built(case: NamedCase, flow: Flow, settings: Settings, tracker: Tracker) -> BuiltCase:
    with tracker.stage(Stage.BUILD):
        made = build.build(case, settings.seed)
        if case.given.inputs:
            made = given_inputs.in_place_of_own(made, case.given.inputs, case.given.random_inputs)
        made = case.change(made) if case.change else made
        tracker.facts.elements = made.elements
        if tracker.facts.is_users and settings.min_metric is not None and not made.metric:
            raise BadCase("min_metric was given, and the case has no metric(got, expected)")
        if tracker.facts.is_users and settings.limits_quality and made.is_quantized:
            raise BadCase(
                "min_metric and min_top1 compare with the float model, and this one came "
                "quantized. Give the float model, and quantize it by a flow or in export()"
            )
    if fed_back.repeats_a_tensor(made):
        with tracker.stage(Stage.REFERENCE):
            made = fed_back.linked(made)
    is_quantized = flow.quantizes or made.is_quantized
    kept = reference.within_range(made.input_sets, flow.precision, is_quantized)
    seed = case.seed(settings.seed) if case.explores and settings.explore else None
    return replace(
        made, input_sets=kept, explore_seed=seed, defers_budgets=not settings.stores_programs
    )
