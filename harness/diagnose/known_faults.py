"""Puts a failure down to known faults, by experiment. What no experiment shows is unexplained."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from etconform.harness.failure import LOWERING
from etconform.harness.faults.fault import Fault, Needs
from etconform.harness.result import Blame, Outcome, Result

_BENEATH = (Blame.PORTABLE, Blame.EXPORT, Blame.QUANTIZER)


@dataclass(frozen=True)
class Experiment:
    """The case again, with the nodes of some faults kept out, and some values left out."""

    avoided: tuple[str, ...] = ()
    without: frozenset[Needs] = frozenset()


# Yields each experiment, is sent its result, and returns the faults.
Inquiry = Generator[Experiment, Result, list[Fault]]


def suspects(failure: Result, faults: Sequence[Fault]) -> list[Fault]:
    """Those of the layer that is blamed, which can fail in this way."""
    is_beneath = failure.blame in _BENEATH
    if not is_beneath and failure.blame != Blame.BACKEND:
        return []
    return [f for f in faults if (f.delegate is None) == is_beneath and f.can_give(failure)]


def explain(failure: Result, struck: Sequence[Fault]) -> Inquiry:
    """`struck` has the faults whose conditions hold somewhere in the graph."""
    suspected = suspects(failure, struck)
    avoided = [fault for fault in suspected if fault.is_avoidable]
    if avoided and _cures(failure, (yield _avoiding(avoided)), struck):
        # Those that need special values are dropped first: their conditions say the least.
        for fault in sorted(avoided, key=lambda fault: fault.needs is None):
            fewer = [other for other in avoided if other is not fault]
            needs = {other.needs for other in fewer} - {None}
            if needs and fault.needs not in needs:
                # Keeping their nodes out may cure this one too, so only their values are left out.
                avoided = (yield from _if_values_matter(fewer, struck)) or avoided
            elif fewer and _cures(failure, (yield _avoiding(fewer)), struck):
                avoided = fewer
        if confirmed := (yield from _if_values_matter(avoided, struck)):
            return confirmed
    unavoidable = [fault for fault in suspected if not fault.is_avoidable]
    always = [fault for fault in unavoidable if not fault.needs]
    return always or (yield from _if_values_matter(unavoidable, struck))


def _if_values_matter(faults: list[Fault], struck: Sequence[Fault]) -> Inquiry:
    """Keeping a node out cures a new fault there too. With the node in, other values do not."""
    if needs := frozenset(fault.needs for fault in faults if fault.needs):
        others = _avoiding([fault for fault in faults if not fault.needs]).avoided
        rest = [fault for fault in struck if fault.needs not in needs]
        return faults if _is_cured((yield Experiment(others, needs)), rest) else []
    return faults


def _avoiding(faults: Sequence[Fault]) -> Experiment:
    return Experiment(tuple(fault.name for fault in faults))


def _cures(failure: Result, result: Result, struck: Sequence[Fault]) -> bool:
    lowers_at_last = result.result == Outcome.LOWERED_ONLY and failure.stage in LOWERING
    return lowers_at_last or _is_cured(result, struck)


def _is_cured(result: Result, struck: Sequence[Fault]) -> bool:
    """The portable kernels, which now have the node, may lack it or have a known fault there."""
    lacks_kernel = result.result == Outcome.SKIPPED and result.blame == Blame.PORTABLE
    inherited = result.result.failed and result.blame in _BENEATH and suspects(result, struck)
    return result.result.passed or lacks_kernel or bool(inherited)
