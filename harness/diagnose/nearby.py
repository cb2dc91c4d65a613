"""For each family that a backend declines, seeks a nearby form that it takes."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from etconform.harness.authoring import forms, variations
from etconform.harness.case import FORM, NamedCase
from etconform.harness.diagnose import driver
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.graph import delegation
from etconform.harness.plan import Searched
from etconform.harness.scheduling import host, offering
from etconform.harness.scheduling.offering import Answer, Offer
from etconform.harness.settings import Settings

# So many of a family's plainest cases speak for it.
_EXAMPLES = 2
# One case that fails to lower spoils a program, and its neighbours are then lowered one by one.
_IN_A_PROGRAM = 10

Offers = Mapping[str, Offer]


def search(
    written: Sequence[NamedCase], wanted: Sequence[NamedCase], flow: Flow, settings: Settings
) -> Diagnosis[Searched]:
    """Forms for the `wanted` cases. Their examples come from all that are `written`, so that a
    filter, a tier or a shard does not change the form."""
    offers: dict[str, Offer] = {}
    unrepeated: list[str] = []

    def offered(cases: Iterable[NamedCase]) -> Diagnosis[None]:
        new = [case for case in cases if case.id not in offers]
        groups = (new[at : at + _IN_A_PROGRAM] for at in range(0, len(new), _IN_A_PROGRAM))
        for found in (yield [_offered(group, flow, settings, unrepeated) for group in groups]):
            offers.update(found)

    families = _by_family(wanted)
    examples = {f: _plainest(cases) for f, cases in _by_family(written).items() if f in families}
    yield from offered(itertools.chain(*examples.values()))
    with host.flows_own_code():
        claimed = delegation.working(map(str, flow.operators())) if flow.operators else None
    declined = {
        family: [case for case in cases if _may_be_taken(case, offers[case.id], claimed)]
        for family, cases in examples.items()
        if offers[cases[0].id].answer != Answer.TAKEN
    }
    near = [
        formed
        for cases in declined.values()
        for case in cases
        for formed in forms.nearby(case)
        # A quantizer wants float32. Dynamic cases share no program, so one must do.
        if not (flow.quantizes and formed.params[FORM] == "float16")
        if formed.params[FORM] != "dynamic" or case is cases[0]
    ]
    # What fails to lower tends to share a form.
    yield from offered(sorted(near, key=lambda case: case.params[FORM]))
    added = [
        formed
        for family, cases in declined.items()
        if (form := _best_form(cases, offers))
        for case in families[family]
        if (formed := forms.in_form(case, form))
    ]
    yield from offered(added)
    kept = {case.id for case in added if offers[case.id].answer == Answer.TAKEN}
    # A form that fails to lower has reached the backend too, whichever form was the best.
    kept |= {case.id for case in (*near, *added) if offers[case.id].answer == Answer.FAILED}
    operators = {operator for offer in offers.values() for operator in offer.delegated}
    failed = {one: offer.error for one, offer in offers.items() if offer.answer == Answer.FAILED}
    return Searched(frozenset(kept), frozenset(operators), failed, tuple(unrepeated))


def _by_family(cases: Iterable[NamedCase]) -> dict[str, list[NamedCase]]:
    families = defaultdict(list)
    for case in cases:
        families[case.base_name].append(case)
    return families


def _plainest(family: Sequence[NamedCase]) -> list[NamedCase]:
    def varies(case: NamedCase) -> bool:
        return not variations.VARIATIONS.keys().isdisjoint(case.params)

    first, *rest = sorted(family, key=lambda c: (varies(c), c.tier, len(c.params), c.id))
    return [first, *(case for case in rest if not varies(case))][:_EXAMPLES]


def _may_be_taken(case: NamedCase, offer: Offer, claimed: set[str] | None) -> bool:
    """Of one that was declined. A backend takes no form of an operator that it does not claim."""
    if offer.answer != Answer.DECLINED:
        return False
    left = delegation.working(offer.left) - delegation.working(offer.delegated)
    family = case.base_name.rpartition("/")[2]
    # The operator that a family is named after may have been decomposed.
    return claimed is None or any(name in left or f"_{name}_" in f"_{family}_" for name in claimed)


def _best_form(declined: Sequence[NamedCase], offers: Offers) -> str | None:
    """The nearest of those that get most of the examples taken."""

    def helps(form: str, case: NamedCase) -> bool:
        offer = offers.get(formed.id) if (formed := forms.in_form(case, form)) else None
        if not offer or offer.answer != Answer.TAKEN:
            return False
        # A form may only make the operator vanish, as a batch of one does to a broadcast.
        gained = offer.delegated - offers[case.id].delegated
        return any(delegation.weight(name) > delegation.Weight.QUANTIZING for name in gained)

    counts = {form: sum(helps(form, case) for case in declined) for form in forms.FORMS}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def _offered(
    cases: Sequence[NamedCase], flow: Flow, settings: Settings, unrepeated: list[str]
) -> Diagnosis[Offers]:
    """A failure that no one case brings about again is added to `unrepeated`."""

    def asked(some: Sequence[NamedCase]) -> Diagnosis[list[Offer] | Failure]:
        work = functools.partial(offering.offer, some, flow, settings)
        return driver.value(Call(work, flow, settings))

    ids, found = [case.id for case in cases], (yield from asked(cases))
    if not isinstance(found, Failure):
        return dict(zip(ids, found, strict=True))
    alone = yield [asked([case]) for case in cases]
    offers = [Offer.failing(one) if isinstance(one, Failure) else one[0] for one in alone]
    if all(offer.answer != Answer.FAILED for offer in offers):
        unrepeated.append(f"{Offer.failing(found).error}, with {', '.join(ids)}")
    return dict(zip(ids, offers, strict=True))
