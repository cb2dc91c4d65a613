"""JSON Lines: the record of a run, from which every other report can be made."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from etconform.harness.result import Result
from etconform.reporting import files
from etconform.reporting.report import Report

FORMAT = 1


class JsonLinesReport(Report):
    """The first line says how many results are `planned`, so that a short file shows as one.

    A file whose results are `kept` is replaced only once they are all in the new one.
    """

    def __init__(self, path: Path, run: Mapping[str, Any], kept: Sequence[Result] = ()) -> None:
        lines = [_line({"format": FORMAT, **run}), *(_line(result.to_json()) for result in kept)]
        self._file = files.Stream(path, "".join(lines))

    def add(self, result: Result) -> None:
        self._file.add(_line(result.to_json()))

    def close(self, unfinished: int) -> None:
        self._file.finish()


def _line(record: Mapping[str, Any]) -> str:
    return json.dumps(record, allow_nan=False) + "\n"
