"""The metrics of whole models, as rows of text."""

from collections.abc import Callable, Iterable

from etconform.harness.cpu import NATIVE
from etconform.harness.result import Result, Stage


def _scaled(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def _quantization_snr(result: Result) -> float | None:
    return result.outputs[0].quantization_snr if result.outputs else None


def _load_seconds(result: Result) -> float | None:
    """Another processor's would be the emulator's, or this machine's."""
    if result.model and result.model.load_time is not None:
        return result.model.load_time
    return (
        result.times.get(Stage.LOAD) if result.processor == NATIVE and not result.runtime else None
    )


def _stat(name: str, factor: float = 1) -> Callable[[Result], float | None]:
    return lambda result: _scaled(getattr(result.model, name), factor)


# Each column's title, decimals and metric.
_METRICS: list[tuple[str, int, Callable[[Result], float | None]]] = [
    ("lower s", 1, lambda result: result.times.get(Stage.LOWER)),
    (".pte MB", 1, lambda result: _scaled(result.pte_bytes, 1e-6)),
    ("partitions", 0, lambda result: len(result.partitions) if result.pte_bytes else None),
    ("delegated %", 0, _stat("delegated_share", 100)),
    ("load ms", 0, lambda result: _scaled(_load_seconds(result), 1000)),
    ("latency ms", 1, _stat("latency", 1000)),
    ("peak MB", 0, _stat("peak_memory_bytes", 1e-6)),
    ("planned MB", 1, _stat("planned_memory_bytes", 1e-6)),
    ("quantizer dB", 1, _quantization_snr),
    ("SQNR dB", 1, _stat("sqnr")),
    ("cosine", 4, _stat("cosine")),
    ("top-1 %", 0, _stat("top1_agreement", 100)),
]


def rows(results: Iterable[Result]) -> list[list[str]]:
    """The titles, then a row for each whole model. Without one, nothing. No column is empty."""
    body = [
        _named(result)
        + ["" if (value := get(result)) is None else f"{value:.{n}f}" for _, n, get in _METRICS]
        for result in results
        if result.model
    ]
    titles = ["model", "flow", "result", *(title for title, *_ in _METRICS)]
    columns = [column for column in zip(titles, *sorted(body), strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]


def language_rows(results: Iterable[Result]) -> list[list[str]]:
    """Likewise, of language models against their float models."""
    body = [
        [
            *_named(result),
            f"{stats.kl_mean:.3g}",
            f"{stats.kl_p99:.3g}",
            f"{stats.top1_agreement * 100:.1f}",
            f"{stats.perplexity_ratio:.4f}",
        ]
        for result in results
        if (stats := result.language)
    ]
    metrics = ["mean KL", "99th percentile KL", "top-1 %", "perplexity ratio"]
    return [["model", "flow", "result", *metrics], *sorted(body)] if body else []


def _named(result: Result) -> list[str]:
    return [result.case, result.column, result.result.name + (" (weak)" if result.weak else "")]
