"""How one outcome stands against the entries that a baseline has for its case."""

from collections import Counter
from collections.abc import Sequence

from etconform.harness.baselines.baseline import Entry, change_of_cause
from etconform.harness.result import GateStatus, Outcome, Stage

_LOWERING = (Stage.QUANTIZE, Stage.LOWER, Stage.SERIALIZE)


def of(seen: Entry, allowed: Sequence[Entry], margin: int) -> tuple[GateStatus, str]:
    """With the reason, if a failure that looks as it did has changed."""
    allowed = [*allowed, *passes_alone(allowed, seen)]
    alike = [entry for entry in allowed if entry.same_finding(seen)]
    if not alike:
        return _of_another_finding(seen, allowed), ""
    matching = [entry for entry in alike if entry.matches(seen)]
    falls = [entry.fall(seen, margin) for entry in matching or alike]
    reasons = [falls[0] if all(falls) else "", change_of_cause(allowed, seen)]
    if all(entry.company != seen.company for entry in alike):
        reasons += ["it now fails only in company" if seen.company else "it now fails alone too"]
    if any(reasons):
        return GateStatus.CHANGED_FAILURE, ", and ".join(filter(None, reasons))
    return GateStatus.AS_EXPECTED if matching else _of_delegation(seen, alike[0]), ""


def passes_alone(allowed: Sequence[Entry], seen: Entry) -> list[Entry]:
    """The passes that failures in company imply: neighbours change with filters and shards."""
    failures = [entry for entry in allowed if entry.finding.outcome.failed]
    if not (seen.finding.outcome.passed and all(entry.company for entry in failures)):
        return []
    return [Entry(seen.finding, undelegated=entry.undelegated) for entry in failures]


def _of_delegation(seen: Entry, entry: Entry) -> GateStatus:
    lost = Counter(dict(seen.undelegated)) - Counter(dict(entry.undelegated))
    now, before = seen.finding.outcome, entry.finding.outcome
    if seen.undelegated and seen.undelegated == entry.undelegated:
        # Older baselines count a case as delegated if any of its operators was.
        return GateStatus.AS_EXPECTED
    unused = now == Outcome.SUCCESS_UNDELEGATED and before == Outcome.SUCCESS
    return GateStatus.LOST_DELEGATION if lost or unused else GateStatus.GAINED_DELEGATION


def _of_another_finding(seen: Entry, allowed: Sequence[Entry]) -> GateStatus:
    now = seen.finding.outcome
    for entry in allowed:
        if now.passed and entry.finding.outcome.passed:
            return _of_delegation(seen, entry)
    failures = [entry.finding for entry in allowed if entry.finding.outcome.failed]
    if now.failed:
        return GateStatus.CHANGED_FAILURE if failures else GateStatus.NEW_FAILURE
    checked = [entry.finding for entry in allowed if not entry.finding.outcome.skipped]
    lowers_at_last = now == Outcome.LOWERED_ONLY and all(f.stage in _LOWERING for f in checked)
    if now.passed or (failures and lowers_at_last):
        return GateStatus.FIXED
    return GateStatus.NO_LONGER_RUN if checked else GateStatus.CHANGED_FAILURE
