"""What `check` says of each model beside its verdict."""

import textwrap
from collections.abc import Iterator, Sequence

from etconform.harness.result import Result
from etconform.harness.stats import ModelStats
from etconform.reporting.report import aligned, printable

_MOST_MODELS, _MOST_OPERATORS = 20, 8
_TITLES = ["model", "flow", "delegated", "partitions", "max error", "SNR", "SQNR", "size"]


def lines(results: Sequence[Result]) -> Iterator[str]:
    """Of many models, those that need it most. A model that made no program has no metrics."""
    models = sorted((r for r in results if r.pte_bytes and not r.broken), key=_urgency)
    shown = sorted(models[:_MOST_MODELS], key=lambda result: (result.case, result.column))
    if not shown:
        return
    columns = zip(_TITLES, *map(_row, shown), strict=True)
    yield ""
    yield from aligned(list(zip(*(c for c in columns if any(c[1:])), strict=True)))
    if rest := models[_MOST_MODELS:]:
        warned = sum(bool(result.warnings) for result in rest)
        yield f"... and {len(rest)} more, {warned} with a warning. --results has them all."
    for result in shown:
        tried = [f"Tried: {result.explored}."] if result.explored else []
        if text := "\n".join([*tried, *_left_out(result), *warnings(result)]):
            yield printable(f"\n{result.case}  {result.column}\n{textwrap.indent(text, '  ')}")


def warnings(result: Result) -> list[str]:
    return ["Warning: " + printable(text).replace("\n", "\n  ") for text in result.warnings]


def _urgency(result: Result) -> tuple[object, ...]:
    assert result.model
    delegated = result.model.delegated_share or 0.0
    flags = result.model.ruined, bool(result.warnings), result.result.failed
    return *(not flag for flag in flags), delegated, result.case, result.column


def _row(result: Result) -> list[str]:
    stats = result.model
    assert stats and result.pte_bytes
    backends = ", ".join(dict.fromkeys(result.partitions))
    return [
        result.case,
        result.column,
        share(stats.delegated_share),
        f"{len(result.partitions)} {backends}".strip(),
        "" if stats.error_max is None else f"{stats.error_max:.2g}",
        _decibels(stats.reference_sqnr),
        _decibels(_sqnr(stats)),
        size(result.pte_bytes),
    ]


def _sqnr(stats: ModelStats) -> float | None:
    """Of a float program it would only repeat the SNR."""
    if stats.quantization_sqnr is None:
        return None
    return stats.quantization_sqnr if stats.sqnr is None else stats.sqnr


def share(part: float | None) -> str:
    """Only all is 100%."""
    return "part" if part is None else f"{min(part, 0.99) if part < 1 else 1:.0%}"


def _decibels(value: float | None) -> str:
    return "" if value is None else "exact" if value == float("inf") else f"{value:.1f} dB"


def size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _left_out(result: Result) -> Iterator[str]:
    """With no partition that would be the whole model."""
    reasons = result.undelegated_reasons
    if not result.undelegated_ops or not (result.partitions or reasons):
        return
    yield "Left out of the delegate:"
    ranked = sorted(result.undelegated_ops.items(), key=lambda op: (op[0] not in reasons, -op[1]))
    # Only a partitioner that was seen at work can have been silent.
    silent = "the partitioner gave no reason" if result.delegated_ops or reasons else ""
    rows = [[f"{n:4}", op, reasons.get(op, silent)[:300]] for op, n in ranked[:_MOST_OPERATORS]]
    for line, (op, _) in zip(aligned(rows), ranked, strict=False):
        yield line
        if places := result.undelegated_places.get(op):
            yield f"        at {', '.join(places)}"
    if rest := ranked[_MOST_OPERATORS:]:
        yield f"{sum(count for _, count in rest):4}  of {len(rest)} other kinds"
