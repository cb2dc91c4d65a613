"""What quantizing cost a language model: its metrics, and its error by position."""

import math
from collections.abc import Iterator, Sequence

from etconform.harness.result import Check, Result
from etconform.harness.stats import Greedy, LanguageStats
from etconform.reporting.formats import pages
from etconform.reporting.formats.console import weakness
from etconform.reporting.report import aligned, printable

_COLUMNS, _ROWS = 64, 8
# Errors span decades, so the scale is logarithmic. Zero is drawn as this.
_LEAST = 1e-20
_DECADES = 4
_TEXTS = 3
_TITLE = "KL divergence by position in the text"


def text(result: Result) -> str:
    """For a terminal. It is plain ASCII, but for the model's own words."""
    place = f" on {result.cpu}" if str(result.cpu) else ""
    lines = [f"Verdict{place}: {_verdict(result)}"]
    if stats := result.language:
        lines += [f"{_scope(stats)}:", *(f"  {line}" for line in aligned(_metrics(stats)))]
        lines += ["", *_bars(stats.kl_by_position)]
    return printable("\n".join(lines))


def page(*results: Result) -> str:
    """One file, with no script. The results are one model's, on each processor."""
    return pages.render(
        "language.html",
        title=f"{results[0].case} on {results[0].flow}",
        results=results,
        verdict=_verdict,
        scope=_scope,
        metrics=_metrics,
        chart_of=_chart,
    )


def _verdict(result: Result) -> str:
    stats = result.language
    if failing := result.failing_sets:
        return f"the program is wrong, at {' '.join(failing)}."
    if stats and (not stats.judged_slots or result.check == Check.REFERENCE):
        return "none. The metrics below do not say that the program is right."
    if not stats:
        return f"none ({result.result.detail.lower() or result.result.name.lower()})."
    # `figure` is of a limit that a right program missed.
    if not (result.result.passed or result.figure):
        return f"the program is wrong ({result.result.detail.lower()})."
    words = "the program computes the flow's model."
    if stats.recipe:
        words = f"the program computes the model, with {stats.recipe}."
    if any(output.weak for output in result.outputs):
        words = f"a weak pass, in which a fault could have been missed: {weakness(result)}."
    if stats.judged_slots < stats.slots:
        words += (
            f"\nIt covers {stats.judged_slots} of the cache's {stats.slots} slots."
            f" --context {stats.slots} reaches the last."
        )
    return words


def _scope(stats: LanguageStats) -> str:
    count = len(stats.kl_by_position)
    if stats.written:
        return f"Cost against the float model, on the {count} tokens that it writes"
    return f"Cost against the float model, on {count} of the text's {stats.text_tokens} tokens"


def _metrics(stats: LanguageStats) -> list[tuple[str, str]]:
    perplexities = f"{stats.perplexity:.4g} against {stats.float_perplexity:.4g}"
    return [
        ("KL divergence, mean", f"{stats.kl_mean:.3g}"),
        ("KL divergence, 99th percentile", f"{stats.kl_p99:.3g}"),
        ("top-1 agreement", f"{stats.top1_agreement:.1%}"),
        ("perplexity ratio", f"{stats.perplexity_ratio:.4f} ({perplexities})"),
        *(_greedy(stats.greedy) if stats.greedy else ()),
        *(_texts(stats) if stats.written else ()),
    ]


def _texts(stats: LanguageStats) -> Iterator[tuple[str, str]]:
    differing = [one for one in stats.written if one.text != one.float_text]
    count = f"{len(differing)} of {len(stats.written)} texts differ"
    yield "word error rate", f"{stats.word_error_rate:.1%} ({count})"
    for one in differing[:_TEXTS]:
        yield "  the float model writes", repr(one.float_text)
        yield "  the program writes", repr(one.text)
    if not differing:
        yield "  both write", repr(stats.written[0].text)


def _greedy(greedy: Greedy) -> Iterator[tuple[str, str]]:
    if greedy.same == greedy.tokens:
        yield "greedy decoding", f"the same for all {greedy.tokens} tokens"
        return
    yield "greedy decoding", f"parts at token {greedy.same + 1} of {greedy.tokens}"
    yield "  after", repr((greedy.prompt + greedy.shared)[-60:])
    yield "  the float model writes", repr(greedy.float_token)
    yield "  the program writes", repr(greedy.token)


def _scaled(errors: Sequence[float]) -> tuple[int, list[float]]:
    """The exponent at the top of the plot, and each error's height, from 0 to 1."""
    logs = [math.log10(max(e, _LEAST)) if math.isfinite(e) else math.inf for e in errors]
    top = math.ceil(max(filter(math.isfinite, logs), default=0))
    return top, [min(max(1 + (log - top) / _DECADES, 0.0), 1.0) for log in logs]


def _bars(errors: Sequence[float]) -> Iterator[str]:
    top, heights = _scaled(errors)
    each = max(1, math.ceil(len(errors) / _COLUMNS))
    columns = [max(heights[at : at + each]) for at in range(0, len(errors), each)]
    yield _TITLE + (f" (the largest of each {each} tokens)" if each > 1 else "")
    for row in range(_ROWS):
        decade, between = divmod(row * _DECADES, _ROWS)
        label = "" if between else f"{10.0 ** (top - decade):g}"
        fills = (height * _ROWS - (_ROWS - 1 - row) for height in columns)
        cells = "".join("#" if fill > 0.5 else "." if fill > 0 else " " for fill in fills)
        yield f"{label:>8} |{cells}".rstrip()
    yield f"{'':8} +{'-' * len(columns)}"
    yield f"{'':8}  1 {len(errors):>{max(1, len(columns) - 2)}}"


def _chart(stats: LanguageStats) -> pages.Chart:
    top, heights = _scaled(stats.kl_by_position)
    levels = [f"{10.0 ** (top - decade):g}" for decade in range(_DECADES + 1)]
    levels[-1] = f"≤ {levels[-1]}"
    if not all(map(math.isfinite, stats.kl_by_position)):
        levels[0] = f"≥ {levels[0]}"
    points = [
        pages.Point(at + 1, (1 - heights[at]) * _DECADES, f"token {at + 1}: {error:g}")
        for at, error in enumerate(stats.kl_by_position)
    ]
    return pages.Chart("KL divergence", "position in the text", levels, points)
