"""Experiments on a case as it is built: its tensors, where faults may show, and tamer values."""

import contextlib
import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import sites
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.faults import catalogue
from etconform.harness.faults.fault import Needs
from etconform.harness.flow import Flow
from etconform.harness.result import Stage
from etconform.harness.settings import Settings
from etconform.harness.sources import building, prepare, tensors
from etconform.harness.stages import quantize
from etconform.harness.stages.build import BuiltCase
from etconform.harness.tracker import Tracker

_HUGE, _HUGE_INTEGER = 1e4, 1e3

Change = Callable[[BuiltCase], BuiltCase]


@dataclass(frozen=True)
class Matches:
    """
    Attributes:
        names: The faults that match a node of the exported, quantized or decomposed graph.
        by_node: Each operator that gives a tensor in the graph that is lowered, with its faults.
    """

    names: frozenset[str]
    by_node: frozenset[tuple[str, frozenset[str]]]

    def cover_every_node(self, names: Collection[str]) -> bool:
        return all(here.intersection(names) for _, here in self.by_node)

    def other_operators(self, names: Collection[str]) -> set[str]:
        """Those of the nodes that none of these faults match."""
        return {operator for operator, here in self.by_node if here.isdisjoint(names)}


def float_model(case: NamedCase, flow: Flow, settings: Settings) -> prepare.Model:
    """With its exported graphs, and no budgets."""
    aside = Tracker.aside()
    built = building.built(case, flow, settings, aside)
    return prepare.traced(prepare.answered(built, flow, aside, budgets=False), aside)


def matching(case: NamedCase, flow: Flow, settings: Settings, _: Tracker) -> Matches:
    model, faults = float_model(case, flow, settings), catalogue.faults(flow.faults)
    found = lowered = [s for m in model.exported.values() for s in sites.of(m.program, faults)]
    if flow.quantizes:
        # Last, since it rewrites the bodies of control flow. It may be the very failure.
        with contextlib.suppress(Failure), Tracker.aside().stage(Stage.QUANTIZE):
            quantized = quantize.quantize(model.built, model.exported, flow).values()
            lowered = [s for m in quantized for s in sites.of(m.program, faults, decomposes=False)]
    return Matches(
        frozenset().union(*(site.names for site in (*found, *lowered))),
        frozenset((site.op.name, site.names) for site in lowered if site.op.dtype),
    )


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
    return changed(case, functools.partial(_tamed_case, needs)) if needs else case


def changed(case: NamedCase, change: Change) -> NamedCase:
    """After any change that it has already."""
    both = functools.partial(_in_turn, case.change, change) if case.change else change
    return replace(case, change=both)


def _in_turn(first: Change, second: Change, built: BuiltCase) -> BuiltCase:
    return second(first(built))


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
