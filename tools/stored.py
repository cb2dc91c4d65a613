"""Stored results as commands use them: to render, to compare, and to resume from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from etconform.harness.errors import UsageError
from etconform.harness.result import Result
from etconform.reporting import reading
from etconform.reporting.runs import Run, Unreadable

_MUST_MATCH = (
    "seed",
    "versions",
    "platform",
    "flow_options",
    "limits",
    "executor",
    "shard",
    "plan",
)


def read(path: Path) -> Run:
    try:
        return reading.read(path)
    except Unreadable as error:
        raise UsageError(str(error)) from None


def resumable(path: Path, header: Mapping[str, Any]) -> dict[tuple[str, str], Result]:
    """The results, by flow and case, of an earlier attempt at the run that `header` describes."""
    if not path.exists() or not path.stat().st_size:
        return {}
    run = read(path)
    for key in _MUST_MATCH:
        if run.header.get(key) != header[key]:
            values = f" {run.header.get(key)}, not {header[key]}"
            difference = "other cases or flows" if key == "plan" else key + values
            raise UsageError(f"cannot resume from {path}: its run had {difference}")
    # Nothing was learnt from a broken case, and its cause may be gone.
    return {(result.flow, result.case): result for result in run.results if not result.broken}
