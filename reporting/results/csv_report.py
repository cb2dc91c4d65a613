"""The CSV, in the columns of ExecuTorch's own backend suite."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from etconform.harness.result import Outcome, Result, Stage
from etconform.reporting import files
from etconform.reporting.report import NEVER_ENDED, UNFINISHED, Report, cut_short, printable

_STATISTICS = {"Error Max": "error_max", "Error MAE": "error_mae", "SNR": "snr"}
_OUTPUTS = 2
COLUMNS = [
    "Test ID",
    "Test Case",
    "Subtest",
    "Flow",
    "Params",
    "Result",
    "Result Detail",
    "Delegated",
    "Quantize Time (s)",
    "Lower Time (s)",
    "Delegated Nodes",
    "Undelegated Nodes",
    "Delegated Ops",
    "Undelegated Ops",
    "PTE Size (Kb)",
    *(f"Output {index} {name}" for index in range(_OUTPUTS) for name in _STATISTICS),
    "Error",
]


class CsvReport(Report):
    """Passes alone would look like a run that passed, so until the end a failing row follows."""

    def __init__(self, path: Path) -> None:
        self._file = files.Stream(path, _line(COLUMNS), unfinished=_gap(NEVER_ENDED))

    def add(self, result: Result) -> None:
        self._file.add(_row(result))

    def close(self, unfinished: int) -> None:
        self._file.finish([_gap(cut_short(unfinished))] if unfinished else [])


def is_ours(path: Path) -> bool:
    """Whether it starts as a report does."""
    start = ",".join(COLUMNS[:3]).encode()
    try:
        with path.open("rb") as file:
            return file.read(len(start)) == start
    except OSError:
        return False


def render(results: Iterable[Result], gaps: Sequence[str] = ()) -> str:
    return "".join([_line(COLUMNS), *map(_row, results), *map(_gap, gaps)])


def _gap(why: str) -> str:
    return _row(Result(UNFINISHED, "", error=why))


def _row(result: Result) -> str:
    cells = row(result)
    return _line([cells.get(column, "") for column in COLUMNS])


def _line(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def row(result: Result) -> dict[str, str]:
    outcome = result.result
    error = (
        result.error
        if len(result.error) <= 400
        else f"{result.error[:200]}...{result.error[-200:]}"
    )
    params = {name: value for name, value in result.params.items() if name != "subtest"}
    cells = {
        "Test ID": as_text(f"{result.case}::{result.column}" if result.column else result.case),
        "Test Case": as_text(result.base_name),
        "Subtest": str(result.subtest),
        "Flow": as_text(result.column),
        "Params": json.dumps(params, sort_keys=True) if params else "",
        "Result": _verdict(outcome),
        "Result Detail": outcome.detail,
        "Delegated": str(bool(result.partitions)),
        "Quantize Time (s)": _number(result.times.get(Stage.QUANTIZE)),
        "Lower Time (s)": _number(result.times.get(Stage.LOWER)),
        "PTE Size (Kb)": _number(None if result.pte_bytes is None else result.pte_bytes / 1000),
        "Error": as_text(error),
    }
    if Stage.SERIALIZE in result.times or result.delegated_ops or result.undelegated_ops:
        for side, ops in (
            ("Delegated", result.delegated_ops),
            ("Undelegated", result.undelegated_ops),
        ):
            cells[f"{side} Nodes"] = str(sum(ops.values()))
            cells[f"{side} Ops"] = printable(str(dict(sorted(ops.items()))))
    for index, stats in enumerate(result.outputs[:_OUTPUTS]):
        for name, attribute in _STATISTICS.items():
            cells[f"Output {index} {name}"] = _number(getattr(stats, attribute))
    return cells


def _verdict(outcome: Outcome) -> str:
    if outcome.failed:
        return "Fail"
    return "Pass" if outcome.passed else "Skip"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def as_text(text: str) -> str:
    """A spreadsheet takes a cell that starts like a formula for one."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
