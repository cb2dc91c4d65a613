"""Puts a failure down to known faults, by experiment. What no experiment shows is unexplained."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import blame, driver, search
from etconform.harness.diagnose.driver import Call, Diagnosis
from etconform.harness.failure import LOWERING, Failure
from etconform.harness.faults import catalogue
from etconform.harness.faults.choices import KnownFaults
from etconform.harness.faults.fault import Fault, Needs
from etconform.harness.flow import Flow
from etconform.harness.result import Blame, Check, Outcome, Result
from etconform.harness.settings import Settings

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
    names = yield from driver.value(Call(work, flow, settings, case.whole_model))
    if isinstance(names, Failure):
        return
    matching = [fault for fault in catalogue.faults(flow.faults) if fault.name in names]
    faults = yield from _Explaining(case, flow, settings, alike[0], matching).faults()
    for failure in alike:
        failure.fault_notes = {fault.name: fault.note for fault in faults}
        failure.faults = sorted(failure.fault_notes)


def suspects_of(failure: Result, flow: Flow) -> list[Fault]:
    return suspects(failure, catalogue.faults(flow.faults))


def suspects(failure: Result, faults: Sequence[Fault]) -> list[Fault]:
    """Those of the layer that is blamed, which can fail in this way."""
    is_beneath = failure.blame in _BENEATH
    # An experiment does not ask for quality, so any would seem to mend a lack of it.
    if failure.check == Check.QUALITY or not (is_beneath or failure.blame == Blame.BACKEND):
        return []
    return [f for f in faults if (f.delegate is None) == is_beneath and f.can_give(failure)]


@dataclass(frozen=True)
class _Explaining:
    """`matching` has the faults whose conditions hold somewhere in the graph."""

    case: NamedCase
    flow: Flow
    settings: Settings
    failure: Result
    matching: Sequence[Fault]

    def faults(self) -> Diagnosis[list[Fault]]:
        suspected = suspects(self.failure, self.matching)
        avoided = [fault for fault in suspected if fault.is_avoidable]
        if (yield from self._avoiding_helps(avoided)):
            # Those that need special values are dropped first: their conditions say the least.
            order = sorted(avoided, key=lambda fault: fault.needs is None)
            avoided = yield from search.pruned(avoided, self._suffice, order)
            if (yield from self._values_matter(avoided)):
                return avoided
        unavoidable = [fault for fault in suspected if not fault.is_avoidable]
        if always := [fault for fault in unavoidable if not fault.needs]:
            return always
        return unavoidable if (yield from self._values_matter(unavoidable)) else []

    def _suffice(self, fewer: list[Fault], dropped: Fault) -> Diagnosis[bool]:
        needs = {fault.needs for fault in fewer} - {None}
        if needs and dropped.needs not in needs:
            # Keeping their nodes out may help with this one too, so only their values are left out.
            return self._values_matter(fewer)
        return self._avoiding_helps(fewer)

    def _avoiding_helps(self, faults: Sequence[Fault]) -> Diagnosis[bool]:
        if not faults:
            return False
        result = yield from self._experiment(faults, frozenset())
        lowers_at_last = result.result == Outcome.LOWERED_ONLY and self.failure.stage in LOWERING
        return lowers_at_last or _is_gone(result, self.matching)

    def _values_matter(self, faults: Sequence[Fault]) -> Diagnosis[bool]:
        """Keeping a node out hides a new fault there too. With the node in, other values do not."""
        if not (needs := frozenset(fault.needs for fault in faults if fault.needs)):
            return True
        result = yield from self._experiment([f for f in faults if not f.needs], needs)
        return _is_gone(result, [fault for fault in self.matching if fault.needs not in needs])

    def _experiment(self, avoided: Sequence[Fault], without: frozenset[Needs]) -> Diagnosis[Result]:
        """The case again, with the nodes of some faults kept out, and some values left out."""
        from etconform.harness.diagnose import experiments

        case, flow = experiments.without(without, self.case), self.flow
        if names := tuple(fault.name for fault in avoided):
            flow = flow.keeping_out(KnownFaults(tuple(flow.faults), names=names))
        results = yield from driver.results(case, flow, self.settings)
        for result in results:
            yield from blame.place(case, flow, self.settings, [result])
        return min(results, key=lambda one: (one.result.passed, one.blame != Blame.BACKEND))


def _is_gone(result: Result, matching: Sequence[Fault]) -> bool:
    """The portable kernels, which now have the node, may lack it or have a known fault there."""
    lacks_kernel = result.result == Outcome.SKIPPED and result.blame == Blame.PORTABLE
    inherited = result.result.failed and result.blame in _BENEATH and suspects(result, matching)
    return result.result.passed or lacks_kernel or bool(inherited)
