"""Reads the CSV of ExecuTorch's own suite, or ours, as a spreadsheet may have saved it."""

import ast
import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.stats import OutputStats
from etconform.reporting.report import UNFINISHED
from etconform.reporting.results import csv_report
from etconform.reporting.results.runs import Run, Unreadable, rough_signature

_NEEDED = ("test case", "flow", "result")
# A title may stand above the header.
_HEADER_LINES = 20
_BY_DETAIL = {outcome.detail.lower(): outcome for outcome in Outcome if outcome.detail}
_STAGES = {
    Outcome.SKIPPED: Stage.EXPORT,
    Outcome.QUANTIZE_FAIL: Stage.QUANTIZE,
    Outcome.LOWER_FAIL: Stage.LOWER,
    Outcome.LOWERED_ONLY: Stage.SERIALIZE,
    Outcome.PTE_LOAD_FAIL: Stage.LOAD,
    Outcome.PTE_RUN_FAIL: Stage.RUN,
    Outcome.CRASH: Stage.RUN,
    Outcome.TIMEOUT: Stage.RUN,
}

Row = Mapping[str, str]


def read(source: str, text: str) -> Run:
    run = Run(source)
    for number, delimiter, row in _rows(source, text):
        try:
            if row["test case"] == UNFINISHED:
                run.gap = "its last row says so"
            else:
                run.results.append(_result(row, decimal_comma=delimiter == ";"))
        except (ValueError, OverflowError) as error:
            raise Unreadable(f"{source}:{number}: cannot read this row: {error}") from None
    return run


def as_csv_has_it(run: Run) -> Run:
    """The run, less what its CSV would not hold. The commands that rerun its cases stay."""
    pairs = zip(read(run.source, csv_report.render(run.results)).results, run.results, strict=True)
    return replace(run, results=[replace(less, rerun=whole.rerun) for less, whole in pairs])


def _rows(source: str, text: str) -> Iterator[tuple[int, str, Row]]:
    stream = io.StringIO(text, newline="")
    skipped, delimiter, names = _header(source, stream)
    csv.field_size_limit(2**30)
    reader = csv.reader(stream, delimiter=delimiter, strict=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            # Files that were joined have a header each.
            if not any(cells) or list(map(_name, cells)) == names:
                continue
            if any(cells[len(names) :]):
                raise csv.Error("it has more cells than the header")
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            yield skipped + reader.line_num, delimiter, row
    except csv.Error as error:
        raise Unreadable(f"{source}:{skipped + reader.line_num}: damaged CSV: {error}") from None


def _header(source: str, stream: io.StringIO) -> tuple[int, str, list[str]]:
    for number in range(1, _HEADER_LINES + 1):
        line = stream.readline(4096)
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if {*_NEEDED} <= {*map(_name, cells)}:
                return number, delimiter, list(map(_name, cells))
    raise Unreadable(
        f"{source} is neither JSON Lines nor a CSV with the columns Test Case, Flow and Result"
    )


def _name(cell: str) -> str:
    return " ".join(cell.lower().replace("_", " ").split())


def _result(row: Row, decimal_comma: bool) -> Result:
    def number(column: str) -> float | None:
        return _number(column, row.get(column, ""), decimal_comma)

    name, flow = _text(row["test case"]), _text(row["flow"])
    if not name or not flow:
        raise ValueError("it has no Test Case, or no Flow")
    params = _params(row, name, flow)
    listed = ",".join(f"{key}={value}" for key, value in sorted(params.items()))
    delegated, undelegated = (
        _mapping(row, f"{side}delegated ops", ast.literal_eval, int) for side in ("", "un")
    )
    delegates = row.get("delegated", "").lower() in ("true", "1", "yes") or bool(delegated)
    outcome = _outcome(row)
    if outcome.passed and not delegates and flow != "portable" and "delegated" in row:
        outcome = Outcome.SUCCESS_UNDELEGATED
    error, kilobytes = _text(row.get("error", "")), number("pte size (kb)")
    times = {stage: number(f"{stage} time (s)") for stage in ("quantize", "lower")}
    metrics = ([number(f"output {i} {n}") for n in ("error max", "error mae", "snr")] for i in "01")
    return Result(
        f"{name}[{listed}]" if params else name,
        flow,
        params,
        outcome,
        _STAGES.get(outcome, Stage.COMPARE),
        error=error,
        signature=rough_signature(error) or outcome.detail,
        delegated_ops=delegated,
        undelegated_ops=undelegated,
        partitions=["unknown"] * delegates,
        pte_bytes=None if kilobytes is None else round(kilobytes * 1000),
        outputs=[OutputStats(a, b, c) for a, b, c in metrics if (a, b, c) != (None, None, None)],
        subtest=int(params.get("subtest", 0)),
        times={stage: seconds for stage, seconds in times.items() if seconds is not None},
    )


def _params(row: Row, name: str, flow: str) -> dict[str, str]:
    """With whatever else tells this row from the others of its test."""
    params = _mapping(row, "params", json.loads, str)
    if not params:
        test_id = _text(row.get("test id", "")).removeprefix(name)
        before, found, after = test_id.rpartition(flow)
        if rest := (before.rstrip("-_:") + after if found else test_id).strip("[]-_:"):
            params["id"] = rest
    if subtest := int(_number("subtest", row.get("subtest", ""), False) or 0):
        params["subtest"] = str(subtest)
    return params


def _outcome(row: Row) -> Outcome:
    verdict, detail = row["result"].lower(), _BY_DETAIL.get(row.get("result detail", "").lower())
    if verdict == "pass" and not detail:
        return Outcome.SUCCESS
    if verdict == "skip":
        return detail if detail and detail.skipped else Outcome.SKIPPED
    if verdict == "fail":
        return detail if detail and detail.failed else Outcome.UNKNOWN_FAIL
    raise ValueError(f"Result is Fail, Skip, or Pass with no detail, not {row['result']!r}")


def _mapping(row: Row, column: str, parse: Callable[[str], Any], kind: type) -> dict[str, Any]:
    try:
        return {str(key): kind(value) for key, value in parse(row.get(column) or "{}").items()}
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{column} is not a dict: {row[column][:80]!r}") from None


def _number(column: str, cell: str, decimal_comma: bool) -> float | None:
    digits = re.sub(r"[\s'’]", "", cell).replace("−", "-").replace("∞", "inf")  # noqa: RUF001
    # A spreadsheet takes "-inf" for a formula, and saves its error.
    if digits.lower() in ("", "-", "n/a") or digits.startswith("#"):
        return None
    if "," in digits and "." in digits:
        decimal_comma = digits.rindex(",") > digits.rindex(".")
        digits = digits.replace("." if decimal_comma else ",", "")
    elif not decimal_comma and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma of {column} {cell!r} is ambiguous. Save it with a point")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError(f"{column} is not a number: {cell!r}") from None


def _text(cell: str) -> str:
    """Undoes `csv_report.as_text`."""
    return cell[1:] if cell.startswith("'") and csv_report.as_text(cell[1:]) == cell else cell
