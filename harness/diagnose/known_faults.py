"""Puts a failure down to known faults, by experiment. What no experiment shows is unexplained."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import blame, driver, search
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import LOWERING, Failure
from etconform.harness.faults import catalogue
from etconform.harness.faults.choices import KnownFaults
from etconform.harness.faults.fault import Fault, Needs
from etconform.harness.flow import Flow
from etconform.harness.graph import delegation
from etconform.harness.result import Blame, Check, Outcome, Result, Stage
from etconform.harness.settings import Settings

if TYPE_CHECKING:
    from etconform.harness.diagnose.experiments import Matches

_WRONG_VALUES, _USELESS = "wrong values", "a useless answer"
_MISMATCH = Outcome.OUTPUT_MISMATCH_FAIL
_BENEATH = (Blame.PORTABLE, Blame.EXPORT, Blame.QUANTIZER)


def explain(
    case: NamedCase, flow: Flow, settings: Settings, alike: Sequence[Result]
) -> Diagnosis[None]:
    """Gives failures that are alike their faults. Each processor must bear an experiment out."""
    from etconform.harness.diagnose import experiments

    for failure in alike:
        failure.faults_sought = True
    if not suspects_of(alike[0], flow):
        return
    case, segments = case.for_experiments(), alike[0].check == Check.SEGMENTS
    settings = replace(settings.for_experiments(), segments=segments).on(one.cpu for one in alike)
    settings = replace(settings, soak=alike[0].check == Check.SOAK)
    work = functools.partial(experiments.matching, case, flow, settings)
    found = yield from driver.value(Call(work, flow, settings, case.whole_model))
    if isinstance(found, Failure):
        return
    matching = [fault for fault in catalogue.faults(flow.faults) if fault.name in found.names]
    faults = yield from _Explaining(case, flow, settings, alike[0], matching, found).faults()
    for failure in alike:
        failure.fault_notes = {fault.name: fault.note for fault in faults}
        failure.faults = sorted(failure.fault_notes)
        failure.faults_split_from = {f.name: f.split_from for f in faults if f.split_from}


def suspects_of(failure: Result, flow: Flow) -> list[Fault]:
    return suspects(failure, catalogue.faults(flow.faults))


def suspects(failure: Result, faults: Sequence[Fault]) -> list[Fault]:
    """Those of the layer that is blamed, which can fail in this way."""
    is_beneath = failure.blame in _BENEATH
    # An experiment does not ask for quality, so any would seem to mend a lack of it.
    if failure.check == Check.QUALITY or not (is_beneath or failure.blame == Blame.BACKEND):
        return []
    # A backend's own quantizer may have raised. No partitioner has been asked by then.
    in_quantizer = failure.stage == Stage.QUANTIZE
    return [
        fault
        for fault in faults
        if (fault.delegate is None) == is_beneath or (in_quantizer and not fault.avoidable)
        if fault.can_give(failure)
    ]


@dataclass(frozen=True)
class _Explaining:
    """
    Attributes:
        matching: The faults whose conditions hold somewhere in the graph.
        allowed: The bounded ones for which the case has room already.
        tried: The experiments so far, by the faults that were kept out and the values left out.
    """

    case: NamedCase
    flow: Flow
    settings: Settings
    failure: Result
    matching: Sequence[Fault]
    matches: "Matches"
    allowed: Sequence[Fault] = ()
    tried: dict[tuple[tuple[str, ...], frozenset[Needs]], Result] = field(default_factory=dict)

    def faults(self) -> Diagnosis[list[Fault]]:
        suspected = suspects(self.failure, self.matching)
        is_blind = self.flow.unquantizes_the_rest and self.failure.result == _MISMATCH
        avoided = [fault for fault in suspected if fault.is_avoidable and not is_blind]
        unavoidable = [fault for fault in suspected if fault not in avoided]
        if (yield from self._avoiding_helps(avoided)):
            # Those that need special values are dropped first: their conditions say the least.
            order = sorted(avoided, key=lambda fault: fault.needs is None)
            avoided = yield from search.pruned(avoided, self._suffice, order)
            if found := (yield from self._borne_out(avoided)):
                return found
        for fault in [fault for fault in unavoidable if fault.gone_with]:
            if not (yield from self._options_help(fault)):
                unavoidable.remove(fault)
        always = [fault for fault in unavoidable if not fault.needs]
        return (yield from self._borne_out(always or unavoidable))

    def _suffice(self, fewer: list[Fault], dropped: Fault) -> Diagnosis[bool]:
        needs = {fault.needs for fault in fewer} - {None}
        if needs and dropped.needs not in needs:
            # Keeping their nodes out may help with this one too, so only their values are left out.
            return self._values_matter(fewer)
        return self._avoiding_helps(fewer)

    def _avoiding_helps(self, faults: Sequence[Fault]) -> Diagnosis[bool]:
        if not faults:
            return False
        result = yield from self.experiment(faults, frozenset())
        lowers_at_last = result.result == Outcome.LOWERED_ONLY and self.failure.stage in LOWERING
        runs_at_last = self.flow.unquantizes_the_rest and result.result == _MISMATCH
        return lowers_at_last or runs_at_last or _is_gone(result, self.matching)

    def _options_help(self, fault: Fault) -> Diagnosis[bool]:
        """Whether the case then passes, or has only other faults that are known."""
        flow = self.flow.with_executors(lambda one: one and one.asking_for(fault.gone_with))
        others = [other for other in self.matching if other is not fault]
        beyond = replace(self, flow=flow, matching=others, tried={})
        result = yield from beyond.experiment([], frozenset())
        if result.broken or not result.result.failed:
            return result.result.passed
        return bool((yield from replace(beyond, failure=result).faults()))

    def _values_matter(self, faults: Sequence[Fault]) -> Diagnosis[bool]:
        """Keeping a node out hides a new fault there too. With the node in, other values do not."""
        if not (needs := frozenset(fault.needs for fault in faults if fault.needs)):
            return True
        result = yield from self.experiment([f for f in faults if not f.needs], needs)
        return _is_gone(result, [fault for fault in self.matching if fault.needs not in needs])

    def _borne_out(self, faults: list[Fault]) -> Diagnosis[list[Fault]]:
        """These, if they account for all that is wrong. Any others that it takes are added."""
        kind = self.failure.kind_of_failure[2]
        bounded = [fault for fault in faults if fault.is_bounded and kind == _WRONG_VALUES]
        # Room in just the elements that such values reach is a sharper test than taking them away.
        is_tested = all(f in bounded and f.off_by and f.off_by.each for f in faults if f.needs)
        if not faults or not (is_tested or (yield from self._values_matter(faults))):
            return []
        if kind not in (_WRONG_VALUES, _USELESS):
            return faults
        unbounded = [fault for fault in faults if fault not in bounded]
        kept_out = self.tried.get((_names(faults), frozenset()))
        are_others_right = bool(kept_out and self._clears_the_others(kept_out, faults))
        if not bounded and (are_others_right or self.matches.cover_every_node(_names(faults))):
            return faults
        # Where two nodes lose the same NaN, keeping out one is enough, but both need room.
        needs = {fault.needs for fault in bounded} - {None}
        alike = [f for f in suspects(self.failure, self.matching) if f.needs in needs]
        beyond = self.with_room([*bounded, *(f for f in alike if f.is_bounded)])
        beyond = beyond.keeping_out(unbounded) if are_others_right else beyond.without(unbounded)
        result = yield from beyond.experiment([], frozenset())
        if result.result.passed:
            return faults if self._clears_the_others(result, faults) else []
        if result.broken or not result.result.failed:
            return []
        others = [fault for fault in self.matching if fault not in faults]
        more = yield from replace(beyond, failure=result, matching=others).faults()
        # Nothing has yet shown that the special values of these have any part in it.
        is_doubtful = more and is_tested and all(fault.needs for fault in faults)
        if is_doubtful and (alone := (yield from replace(self, matching=others).faults())):
            return alone
        # Those of another layer are not named, since a result has one blame.
        return [*faults, *suspects(self.failure, more)] if more else []

    def _clears_the_others(self, experiment: Result, faults: Sequence[Fault]) -> bool:
        """A pass says nothing of a node that the backend gave up along with those of the faults."""
        lost = delegation.working(self.failure.delegated_ops)
        lost -= delegation.working(experiment.delegated_ops)
        others = lost & self.matches.other_operators(_names(faults))
        computes = (delegation.weight(name) > delegation.Weight.MOVEMENT for name in others)
        # What was quantized as one cannot be delegated apart.
        return experiment.result.passed and (self.flow.quantizes or not any(computes))

    def with_room(self, faults: Sequence[Fault]) -> "_Explaining":
        from etconform.harness.diagnose import with_room

        allowed = [*self.allowed, *faults]
        case = with_room.of(self.case, self.flow, _names(allowed)) if faults else self.case
        # A plain `atol` has no room.
        flow = replace(self.flow, tolerance=None) if faults else self.flow
        return replace(self, case=case, flow=flow, allowed=allowed, tried={})

    def keeping_out(self, faults: Sequence[Fault]) -> "_Explaining":
        choice = KnownFaults(tuple(self.flow.faults), names=_names(faults))
        return replace(self, flow=self.flow.keeping_out(choice), tried={}) if faults else self

    def without(self, faults: Sequence[Fault]) -> "_Explaining":
        from etconform.harness.diagnose import the_rest

        if not faults:
            return self
        seed = self.case.seed(self.settings.seed) if self.failure.explored_sets else None
        case = the_rest.of(self.case, self.flow, _names(faults), [*self.failure.all_sets], seed)
        # The flow's own bounds are for the whole model.
        flow = replace(self.flow, min_sqnr=None, tolerance=None, partitions=None)
        return replace(self, case=case, flow=flow, tried={})

    def experiment(self, avoided: Sequence[Fault], without: frozenset[Needs]) -> Diagnosis[Result]:
        """The case again, with the nodes of some faults kept out, and some values left out."""
        from etconform.harness.diagnose import experiments

        if (key := (_names(avoided), without)) not in self.tried:
            case, flow = experiments.without(without, self.case), self.keeping_out(avoided).flow
            results = yield from driver.results(case, flow, self.settings)
            for result in results:
                yield from blame.place(case, flow, self.settings, [result])
            self.tried[key] = min(
                results, key=lambda r: (r.result.passed, r.blame != Blame.BACKEND)
            )
        return self.tried[key]


def _names(faults: Sequence[Fault]) -> tuple[str, ...]:
    return tuple(fault.name for fault in faults)


def _is_gone(result: Result, matching: Sequence[Fault]) -> bool:
    """The portable kernels, which now have the node, may lack it or have a known fault there."""
    lacks_kernel = result.result == Outcome.SKIPPED and result.blame == Blame.PORTABLE
    inherited = result.result.failed and result.blame in _BENEATH and suspects(result, matching)
    return result.result.passed or lacks_kernel or bool(inherited)
