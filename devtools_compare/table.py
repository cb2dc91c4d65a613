"""Makes the rows of a comparison."""

from collections.abc import Sequence

from etconform.devtools_compare import events
from etconform.devtools_compare.comparison import Row
from etconform.devtools_compare.events import DELEGATE_CALL, Event
from etconform.devtools_compare.tracing import Seen
from etconform.harness.stages.operator_graph import Operator
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.expected import Expected, Output


def of_operator(operator: Operator, ours: Seen, theirs: Seen) -> Row:
    timed = [event for event in ours.events if event.name != DELEGATE_CALL]
    telling = [_telling(seen) for seen in (ours, theirs)]
    names = [event.name if event else "" for event in telling]
    units = [event.compute_unit if event else "" for event in telling]
    return Row(
        operator.name,
        operator.module,
        operator.source,
        ran_on=", ".join(dict.fromkeys(ours.places)),
        time_ms=sum(event.milliseconds or 0.0 for event in timed) if timed else None,
        events=(names[0], names[1]),
        compute_units=(units[0], units[1]),
        coreml=telling[0].coreml if telling[0] else {},
        layer=operator.layer,
    )


def add_partition_times(rows: Sequence[Row], seen: Sequence[Seen]) -> None:
    """A delegate that times nothing inside has its whole time on its last operator."""
    last = {id(e): (row, e) for row, side in zip(rows, seen, strict=True) for e in side.events}
    for row, event in last.values():
        if event.name == DELEGATE_CALL and row.time_ms is None:
            row.time_ms = event.milliseconds
            add_note(row, "the time is its whole partition's")


def of_event(event: Event, *, of_reference: bool) -> Row:
    def sided(text: str) -> tuple[str, str]:
        return ("", text) if of_reference else (text, "")

    return Row(
        event.name,
        time_ms=event.milliseconds,
        events=sided(event.name),
        compute_units=sided(event.compute_unit),
        note="an event that matches no operator",
        coreml=event.coreml,
    )


def judge(row: Row, values: Sequence[Output], wanted: Sequence[Expected]) -> None:
    if not values or not wanted:
        add_note(row, "not judged: its value was not seen")
        return
    verdict = compare(values, wanted)
    row.diverges = bool(verdict.mismatches)
    row.sqnr = min((s.snr for s in verdict.stats if s.snr is not None), default=None)
    used = (stats.budget_used for stats in verdict.stats if stats.budget_used is not None)
    row.budget_used = max(used, default=None)
    for mismatch in verdict.mismatches:
        if mismatch.kind != "wrong values":
            add_note(row, mismatch.detail)
    if any(stats.weak for stats in verdict.stats):
        add_note(row, "weak: the budget is as wide as the value")


def add_difference(
    row: Row, ours: Sequence[Output], theirs: Sequence[Output], atol: float, rtol: float
) -> None:
    differences = [events.max_diff(a, b, atol, rtol) for a, b in zip(ours, theirs, strict=False)]
    if None in differences:
        add_note(row, "shape mismatch with the reference")
    elif differences:
        row.max_diff = max(difference or 0.0 for difference in differences)
    elif ours:
        add_note(row, "the reference has no value")


def add_note(row: Row, note: str) -> None:
    row.note = "; ".join(filter(None, (row.note, note)))


def _telling(seen: Seen) -> Event | None:
    """The last event, unless that is a delegate's call and there is one from inside it."""
    return max(reversed(seen.events), key=lambda event: event.name != DELEGATE_CALL, default=None)
