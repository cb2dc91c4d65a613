"""The CSV, in the columns of ExecuTorch's own backend suite."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path

from etconform.harness.result import Outcome, Result, Stage
from etconform.reporting.report import UNFINISHED, Report, create, cut_short, printable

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
    def __init__(self, path: Path) -> None:
        self._file = create(path)
        self._writer = csv.DictWriter(self._file, COLUMNS)
        self._writer.writeheader()
        self._file.flush()

    def add(self, result: Result) -> None:
        self._writer.writerow(row(result))
        self._file.flush()

    def close(self, unfinished: int) -> None:
        self.close_with_gaps([cut_short(unfinished)] if unfinished else [])

    def close_with_gaps(self, gaps: Sequence[str]) -> None:
        # Rows of passes alone would look like a run that passed.
        for gap in gaps:
            self.add(Result(UNFINISHED, "", error=gap))
        self._file.close()


def row(result: Result) -> dict[str, str]:
    outcome = result.result
    error = (
        result.error
        if len(result.error) <= 400
        else f"{result.error[:200]}...{result.error[-200:]}"
    )
    params = {name: value for name, value in result.params.items() if name != "subtest"}
    cells = {
        "Test ID": as_text(f"{result.case}::{result.flow}" if result.flow else result.case),
        "Test Case": as_text(result.base_name),
        "Subtest": str(result.subtest),
        "Flow": as_text(result.flow),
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
