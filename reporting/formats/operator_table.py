"""The table of a comparison, for a terminal and as CSV. A record is a row's columns by name."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from etconform.harness.result import Result, Stage
from etconform.reporting import files
from etconform.reporting.report import aligned, printable
from etconform.reporting.results.csv_report import as_text

Records = Sequence[Mapping[str, Any]]

_SHOWN = (
    "operator",
    "module",
    "ran_on",
    "time_ms",
    "max_diff",
    "sqnr",
    "diverges",
    "cause",
    "note",
)
_WORST_LAYERS = 5


def columns(records: Records) -> list[str]:
    return list(dict.fromkeys(column for record in records for column in record))


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else printable(str(value)).replace("\n", " ")


def write_csv(records: Records, path: Path) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns(records))
    writer.writeheader()
    for record in records:
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in record.items()})
    files.write(path, text.getvalue())


def lines(records: Records) -> Iterator[str]:
    rows = [["#", *_SHOWN]]
    rows += [[str(n), *(cell(record[c]) for c in _SHOWN)] for n, record in enumerate(records)]
    yield from aligned(rows)


def conclusions(records: Records, result: Result) -> Iterator[str]:
    ranked = [(r["quantization_rank"], n) for n, r in enumerate(records) if r["quantization_rank"]]
    for rank, number in sorted(ranked)[:_WORST_LAYERS]:
        sqnr = cell(records[number]["quantization_sqnr"])
        yield f"Quantization error, rank {rank}: {_named(number, records[number])}, {sqnr} dB."
    culprits = [(number, record) for number, record in enumerate(records) if record["culprit"]]
    for number, record in culprits:
        source = f" ({line(record)})" if record["source"] else ""
        yield f"First culprit: {_named(number, record)}{source}: {record['cause']}."
    if not culprits:
        yield _verdict(result, any(record["diverges"] for record in records))


def _verdict(result: Result, diverges: bool) -> str:
    if result.result.failed and result.stage != Stage.QUANTIZE:
        return "The model fails, but the failure could not be traced to an operator."
    if result.model and result.model.ruined:
        sqnr = f"{result.model.quantization_sqnr:.1f} dB"
        return f"The program follows the quantized graph, but quantizing has ruined it: {sqnr}."
    if result.result.failed:
        return f"The program follows the quantized graph, but {result.figure}."
    if result.weak or diverges:
        return "The model passes, but that does not show every operator to be right."
    return "The model is right."


def layer(record: Mapping[str, Any]) -> str:
    """Such as `layer 3 (Softmax)`."""
    kind = f" ({cell(record['layer'])})" if record["layer"] else ""
    return f"layer {cell(record['module'])}{kind}" if record["module"] else ""


def line(record: Mapping[str, Any]) -> str:
    return cell(Path(record["source"]).name)


def _named(number: int, record: Mapping[str, Any]) -> str:
    return " in ".join(filter(None, (f"#{number} {cell(record['operator'])}", layer(record))))
