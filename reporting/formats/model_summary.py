"""What `check` says of each model beside its verdict."""

import textwrap
from collections.abc import Iterator, Sequence

from etconform.harness import units
from etconform.harness.result import Result
from etconform.reporting.analysis import choices
from etconform.reporting.report import aligned, printable

_MOST_MODELS, _MOST_OPERATORS = 20, 8
_TITLES = ["model", "flow", "delegated", "partitions", "max error", "SNR"]


def lines(results: Sequence[Result]) -> Iterator[str]:
    """Of many models, those that need it most. A model that made no program has no metrics."""
    models = sorted((r for r in results if r.pte_bytes and not r.broken), key=_urgency)
    shown = sorted(models[:_MOST_MODELS], key=lambda result: (result.case, result.column))
    if not shown:
        return
    columns = zip(_TITLES, *map(_row, shown), strict=True)
    yield ""
    yield from aligned(list(zip(*(c for c in columns if any(c[1:])), strict=True)))
    for result in shown:
        tried = [f"Tried: {result.explored}."] if result.explored else []
        if text := "\n".join([*tried, *_metric(result), *_left_out(result), *warnings(result)]):
            yield printable(f"\n{result.case}  {result.column}\n{textwrap.indent(text, '  ')}")
    # A flow is marked by how it compares with all the others of its model.
    cases = {result.case for result in shown}
    rivals = sorted((r for r in results if r.case in cases), key=lambda r: (r.case, r.column))
    yield ""
    yield from aligned(choices.rows(rivals))
    yield from choices.notes(rivals)
    if rest := [result for result in models if result.case not in cases]:
        warned = sum(bool(result.warnings) for result in rest)
        yield f"... and {len(rest)} more, {warned} with a warning. --results has them all."


def warnings(result: Result) -> list[str]:
    return ["Warning: " + printable(text).replace("\n", "\n  ") for text in result.warnings]


def _urgency(result: Result) -> tuple[object, ...]:
    assert result.model
    delegated = result.model.delegated_work or 0.0
    flags = result.model.ruined, bool(result.warnings), result.result.failed
    return *(not flag for flag in flags), delegated, result.case, result.column


def _row(result: Result) -> list[str]:
    stats = result.model
    assert stats
    backends = ", ".join(dict.fromkeys(result.partitions))
    return [
        result.case,
        result.column,
        "part" if stats.delegated_work is None else units.share(stats.delegated_work),
        f"{len(result.partitions)} {backends}".strip(),
        "" if stats.error_max is None else f"{stats.error_max:.2g}",
        "" if stats.reference_sqnr is None else choices.decibels(stats.reference_sqnr),
    ]


def _metric(result: Result) -> Iterator[str]:
    if (stats := result.model) and stats.metric_worst is not None:
        yield (
            f"Your metric: {stats.metric_mean:.6g} on average, and {stats.metric_worst:.6g} at "
            f'worst, on "{stats.metric_worst_input}".'
        )


def _left_out(result: Result) -> Iterator[str]:
    """The most work first. With no partition, and no reason, that would be the whole model."""
    reasons, stats = result.undelegated_reasons, result.model
    if not (stats and result.undelegated_ops and (result.partitions or reasons)):
        return
    work, counts = stats.undelegated_arithmetic, result.undelegated_ops
    yield "Left out of the delegate:"
    ranked = sorted(counts, key=lambda op: (-work.get(op, 0), -counts[op]))
    rows = []
    for op in ranked[:_MOST_OPERATORS]:
        share = units.share(work.get(op, 0) / stats.arithmetic) if stats.arithmetic else ""
        rows.append(
            [f"{counts[op]:4}", op, share and f"{share} of the work", reasons.get(op, "")[:300]]
        )
    for line, op in zip(aligned(rows), ranked, strict=False):
        yield line
        if places := result.undelegated_places.get(op):
            yield f"        at {', '.join(places)}"
    if rest := ranked[_MOST_OPERATORS:]:
        yield f"{sum(counts[op] for op in rest):4}  of {len(rest)} other kinds"
