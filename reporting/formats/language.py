"""What quantizing cost a language model: its figures, and its error by position."""

import html
import math
from collections.abc import Iterator, Sequence

from etconform.harness.result import Greedy, LanguageStats, Result
from etconform.reporting.formats.console import weakness
from etconform.reporting.report import aligned, printable

_COLUMNS, _ROWS = 64, 8
_WIDTH, _HEIGHT, _MARGIN = 800, 240, 60
# Errors span decades, so the scale is logarithmic. Zero is drawn as this.
_LEAST = 1e-20
_DECADES = 4
_TITLE = "KL divergence by position in the text"


def text(result: Result) -> str:
    """For a terminal. It is plain ASCII, but for the model's own words."""
    place = f" on {result.cpu}" if str(result.cpu) else ""
    lines = [f"Verdict{place}: {_verdict(result)}"]
    if stats := result.language:
        lines += [f"{_scope(stats)}:", *(f"  {line}" for line in aligned(_figures(stats)))]
        lines += ["", *_bars(stats.kl_by_position)]
    return printable("\n".join(lines))


def page(*results: Result) -> str:
    """One file, with no script. The results are one model's, on each processor."""

    def tag(name: str, content: str) -> str:
        return f"<{name}>{html.escape(printable(content))}</{name}>"

    title, body = f"{results[0].case} on {results[0].flow}", []
    for result in results:
        body += [tag("h1", f"{result.case} on {result.column}")]
        body += [tag("p", f"Verdict: {_verdict(result)}"), tag("pre", result.error)]
        if stats := result.language:
            rows = (f"<tr>{tag('th', k)}{tag('td', value)}</tr>" for k, value in _figures(stats))
            body += [tag("h2", _scope(stats)), "<table>", *rows, "</table>", tag("h2", _TITLE)]
            body += _svg(stats.kl_by_position)
    style = (
        "body{font:15px system-ui;max-width:56rem;margin:2rem auto;padding:0 1rem}"
        "th{text-align:left;padding-right:1em}pre{white-space:pre-wrap}"
        "svg{font-size:12px;fill:currentColor}rect{fill:#3572b0}line{stroke:#8886}"
    )
    head = f'<meta charset="utf-8">{tag("title", title)}<style>{style}</style>'
    return "\n".join(['<!doctype html><html lang="en">', head, *body, "</html>\n"])


def _verdict(result: Result) -> str:
    stats = result.language
    if failing := result.failing_sets:
        return f"the program is wrong, at {' '.join(failing)}."
    if stats and not stats.judged_slots:
        return "none. The figures below do not say that the program is right."
    if not stats:
        return f"none ({result.result.detail.lower() or result.result.name.lower()})."
    # A figure is of a bound that a right program missed.
    if not (result.result.passed or result.figure):
        return f"the program is wrong ({result.result.detail.lower()})."
    words = "the program computes the flow's model."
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
    return f"Cost against the float model, on {count} of the text's {stats.text_tokens} tokens"


def _figures(stats: LanguageStats) -> list[tuple[str, str]]:
    perplexities = f"{stats.perplexity:.4g} against {stats.float_perplexity:.4g}"
    return [
        ("KL divergence, mean", f"{stats.kl_mean:.3g}"),
        ("KL divergence, 99th percentile", f"{stats.kl_p99:.3g}"),
        ("top-1 agreement", f"{stats.top1_agreement:.1%}"),
        ("perplexity ratio", f"{stats.perplexity_ratio:.4f} ({perplexities})"),
        *(_greedy(stats.greedy) if stats.greedy else ()),
    ]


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


def _svg(errors: Sequence[float]) -> Iterator[str]:
    top, heights = _scaled(errors)
    box = f"{-_MARGIN} -10 {_WIDTH + _MARGIN + 10} {_HEIGHT + 40}"
    yield f'<svg viewBox="{box}" role="img" aria-label="{_TITLE}" text-anchor="end">'
    for decade in range(_DECADES + 1):
        y = decade * _HEIGHT / _DECADES
        yield f'<line x2="{_WIDTH}" y1="{y}" y2="{y}"/>'
        yield f'<text x="-6" y="{y + 4}">{10.0 ** (top - decade):g}</text>'
    width = _WIDTH / max(1, len(errors))
    for at, (error, height) in enumerate(zip(errors, heights, strict=True)):
        place = f'x="{at * width:.2f}" y="{(1 - height) * _HEIGHT:.1f}"'
        size = f'width="{width:.2f}" height="{height * _HEIGHT:.1f}"'
        yield f"<rect {place} {size}><title>token {at + 1}: {error:g}</title></rect>"
    for at in sorted({math.ceil(len(errors) * quarter / 4) for quarter in range(1, 5)}):
        yield f'<text x="{at * width:.0f}" y="{_HEIGHT + 18}">{at}</text>'
    yield "</svg>"
