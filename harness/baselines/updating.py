"""What an update makes of the entries of one case, once the case has run."""

from collections.abc import Sequence
from dataclasses import replace

from etconform.harness.baselines.baseline import (
    MARGIN,
    MARGIN_ELSEWHERE,
    Entry,
    change_of_cause,
    faults_of,
)
from etconform.harness.baselines.standing import passes_alone


def updated(allowed: Sequence[Entry], seen: Entry) -> tuple[Entry, ...]:
    """All are kept, as long as the case gives one of them."""
    if seen in passes_alone(allowed, seen):
        return tuple(allowed)
    if not any(entry.matches(seen) for entry in allowed):
        return (seen,)
    if len(allowed) == 1 and allowed[0].sets == seen.sets:
        allowed = [replace(allowed[0], finding=seen.finding, figure=seen.figure)]
    if len(allowed) == 1 or not faults_of(allowed) or change_of_cause(allowed, seen):
        allowed = _with_faults(allowed, seen)
    return tuple(_remeasured(entry, seen) if entry.matches(seen) else entry for entry in allowed)


def widened(allowed: Sequence[Entry], seen: Entry) -> tuple[Entry, ...]:
    """Adds what was seen. Another cause is another entry."""
    if seen in passes_alone(allowed, seen):
        return tuple(allowed)
    if not faults_of(allowed):
        allowed = _with_faults(allowed, seen)
    entries = [_merged(entry, seen) for entry in allowed]
    match = next((entry for entry in entries if entry.matches(seen)), None)
    if not match:
        entries.append(seen)
    elif change_of_cause(entries, seen):
        entries.append(replace(match, faults=seen.faults))
    return tuple(entries)


def carried_over(entry: Entry) -> Entry:
    """For another environment's file, where its SNRs were not measured: it keeps their margin."""
    snrs = {name: snr - (MARGIN_ELSEWHERE - MARGIN) for name, snr in entry.gated_snrs.items()}
    return replace(entry, snrs=snrs)


def same(ours: Sequence[Entry], theirs: Sequence[Entry]) -> bool:
    """Whether the gate would hold a case to the same things."""

    def gated(entries: Sequence[Entry]) -> set[object]:
        return {(entry, entry.faults or (), *entry.gated_snrs.items()) for entry in entries}

    return gated(ours) == gated(theirs)


def _with_faults(allowed: Sequence[Entry], seen: Entry) -> Sequence[Entry]:
    if seen.faults is None:
        return allowed
    entries = (
        replace(entry, faults=seen.faults)
        if entry.finding == seen.finding or (entry.faults and seen.faults)
        else entry
        for entry in allowed
    )
    # Those that differed only in their faults become one.
    return list({(entry, entry.faults): entry for entry in entries}.values())


def _remeasured(entry: Entry, seen: Entry) -> Entry:
    """A value within the margin stays, so that files do not churn."""
    snrs = entry.gated_snrs
    for name, snr in (seen.snrs or {}).items():
        if name not in snrs or abs(snr - snrs[name]) >= MARGIN:
            snrs[name] = snr
    return replace(entry, snrs=snrs)


def _merged(entry: Entry, seen: Entry) -> Entry:
    """One entry stands for both, if they differ only in their input sets and SNRs."""
    if replace(seen, sets=entry.sets, optional_sets=entry.optional_sets) != entry:
        return entry
    optional = entry.optional_sets | (entry.sets ^ seen.sets)
    snrs = entry.gated_snrs
    for name, snr in (seen.snrs or {}).items():
        # A set that was measured, and has no SNR, was garbage.
        was_garbage = entry.snrs is not None and name in entry.sets | entry.optional_sets
        snrs[name] = min(snr, snrs.get(name, 0 if was_garbage else snr))
    return replace(entry, sets=entry.sets - optional, optional_sets=optional, snrs=snrs)
