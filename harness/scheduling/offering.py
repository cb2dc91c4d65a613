"""Offers cases to a backend, to see which it takes. They are lowered, and nothing is run."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace

from etconform.harness.case import NamedCase
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import delegation
from etconform.harness.result import Stage
from etconform.harness.scheduling import attribution, packs
from etconform.harness.settings import Settings
from etconform.harness.sources import building, prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import lower
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet
from etconform.harness.stages.lower import Delegation
from etconform.harness.tracker import Tracker


class Answer(enum.Enum):
    TAKEN = enum.auto()
    DECLINED = enum.auto()
    # Quantizing or lowering it fails.
    FAILED = enum.auto()
    # It does not build, PyTorch rejects it, or it fails to lower with no delegate too.
    INVALID = enum.auto()


@dataclass(frozen=True)
class Offer:
    answer: Answer
    delegated: frozenset[str] = frozenset()
    left: frozenset[str] = frozenset()
    error: str = ""

    @classmethod
    def failing(cls, failure: Failure) -> "Offer":
        return cls(Answer.FAILED, error=failure.signature or failure.first_line)


def offer(cases: Sequence[NamedCase], flow: Flow, settings: Settings, _: Tracker) -> list[Offer]:
    """They share a program where they can, since most of lowering is fixed cost.

    It raises the `Failure` of that program, or of the machine.
    """
    models = {at: m for at, case in enumerate(cases) if (m := _first_call(case, flow, settings))}
    sharing = {at: model for at, model in models.items() if _can_share(model)}
    shares = _together(list(sharing.values()), flow) if len(sharing) > 1 else None
    offers = [Offer(Answer.INVALID)] * len(cases)
    for at, share in zip(sharing, shares or (), strict=False):
        offers[at] = _of(cases[at], share)
    for at in models.keys() - (sharing.keys() if shares else set()):
        offers[at] = _alone(cases[at], models[at], flow)
    return offers


def _alone(case: NamedCase, model: Model, flow: Flow) -> Offer:
    try:
        return _of(case, lower.delegation_of(_edge(model.built, flow)))
    except Failure as failure:
        is_seen = _is_the_backends(failure, model.built, flow)
        return Offer.failing(failure) if is_seen else Offer(Answer.INVALID)


def _is_the_backends(failure: Failure, built: BuiltCase, flow: Flow) -> bool:
    if failure.broken:
        raise failure
    if failure.stage == Stage.LOWER and flow.delegates:
        try:
            _edge(built, flow.without_delegates())
        except Failure as beneath:
            if beneath.broken:
                raise
            return False
    return failure.outcome.failed


def _of(case: NamedCase, share: Delegation) -> Offer:
    sides = frozenset(share.delegated), frozenset(share.undelegated)
    is_taken = share.partitions and delegation.took_its_operator(case.base_name, *sides)
    return Offer(Answer.TAKEN if is_taken else Answer.DECLINED, *sides)


def _first_call(case: NamedCase, flow: Flow, settings: Settings) -> Model | None:
    aside = Tracker.aside()
    try:
        built = building.built(case, flow, settings, aside)
        built = replace(built, input_sets=list(built.examples.values()))
        return prepare.answered(built, flow, aside, budgets=False)
    except Failure as failure:
        # A form that does not build is no case, but a full disk says nothing of the form.
        if failure.blame is None:
            raise
        return None


def _can_share(model: Model) -> bool:
    built = model.built
    return len(built.input_sets) == 1 and not built.is_quantized and packs.has_plain_calls(built)


def _together(models: Sequence[Model], flow: Flow) -> list[Delegation] | None:
    module = packs.Together([model.built.module for model in models])
    call = InputSet("pack", tuple(model.built.input_sets[0].copy().args for model in models))
    counts = [len(next(iter(model.eager.values()))) for model in models]
    built = BuiltCase(module, [call])
    try:
        return attribution.by_outputs(lower.graphs(_edge(built, flow))[FORWARD], counts)
    except attribution.Entangled:
        return None
    except Failure as failure:
        if _is_the_backends(failure, built, flow):
            raise
        return None


def _edge(built: BuiltCase, flow: Flow) -> object:
    aside = Tracker.aside()
    model = prepare.traced(Model(built), aside)
    if flow.quantizes or built.is_quantized:
        model = prepare.converted(model, flow, aside)
    return prepare.edge_of(model, flow, aside)
