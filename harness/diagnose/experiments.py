"""Experiments on a case as it is built: its tensors, where faults may show, and tamer values."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch

from etconform.harness.case import NamedCase
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.faults import catalogue
from etconform.harness.faults.choices import matches
from etconform.harness.faults.fault import Needs
from etconform.harness.flow import Flow
from etconform.harness.graph.op import operators
from etconform.harness.result import Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import building, prepare, tensors
from etconform.harness.stages import quantize
from etconform.harness.stages.build import BuiltCase
from etconform.harness.tracker import Tracker

_HUGE, _HUGE_INTEGER = 1e4, 1e3


def float_model(case: NamedCase, flow: Flow, settings: Settings) -> prepare.Model:
    """With its exported graphs, and no budgets."""
    aside = Tracker.aside()
    built = building.built(case, flow, settings, aside)
    return prepare.traced(prepare.answered(built, flow, aside, budgets=False), aside)


def matching(case: NamedCase, flow: Flow, settings: Settings, _: Tracker) -> list[str]:
    """The faults whose conditions hold at a node of the exported, quantized or decomposed graph."""
    model = float_model(case, flow, settings)
    faults, found = catalogue.faults(flow.faults), set[str]()
    for graph in _graphs(model, flow):
        ops = list(operators(graph))
        found.update(fault.name for fault in faults if any(matches(fault, op) for op in ops))
    return [fault.name for fault in faults if fault.name in found]


def _graphs(model: prepare.Model, flow: Flow) -> Iterator[torch.fx.GraphModule]:
    """The quantized ones come last: quantizing rewrites the others' bodies of control flow."""
    for method in model.exported.values():
        yield method.program.graph_module
        try:
            yield method.program.run_decompositions().graph_module
        except Exception:
            # That may be the very failure.
            continue
    quantized = {}
    if flow.quantizes:
        # So may quantizing.
        with contextlib.suppress(Failure), Tracker.aside().stage(Stage.QUANTIZE):
            quantized = quantize.quantize(model.built, model.exported, flow)
    yield from (method.program.graph_module for method in quantized.values())


def tensors_of(
    cases: Sequence[NamedCase], flow: Flow, settings: Settings
) -> Diagnosis[list[str | None]]:
    """The digest of each case's tensors, if it builds."""
    works = (functools.partial(_tensors, case, flow.for_case(case.id), settings) for case in cases)
    found = yield [Call(work, flow, settings) for work in works]
    return [digest if isinstance(digest, str) else None for digest in found]


def _tensors(case: NamedCase, flow: Flow, settings: Settings, tracker: Tracker) -> str:
    return tensors.digest(building.built(case, flow, settings, tracker), tracker)


def without(needs: frozenset[Needs], case: NamedCase) -> NamedCase:
    """The case with ordinary values in the place of these, and all others as they were."""
    return replace(case, change=functools.partial(_tamed_case, needs)) if needs else case


def _tamed_case(needs: frozenset[Needs], built: BuiltCase) -> BuiltCase:
    calls = [
        call.with_leaves({at: _tamed(needs, leaf) for at, leaf in enumerate(call.leaves())})
        for call in built.input_sets
    ]
    return replace(built, input_sets=calls)


def _tamed(needs: frozenset[Needs], value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or value.dtype == torch.bool:
        return value
    special = {
        Needs.NON_FINITE: ~value.isfinite(),
        Needs.HUGE: value.abs().double() >= (_HUGE if value.is_floating_point() else _HUGE_INTEGER),
        Needs.ZERO: value == 0,
    }
    where = functools.reduce(torch.logical_or, [special[need] for need in needs])
    return value.detach().clone().masked_fill_(where, 1) if where.any() else value
