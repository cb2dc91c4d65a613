"""JSON Lines: the record of a run, from which every other report can be made."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from etconform.harness.result import Result
from etconform.reporting.report import Report, create

FORMAT = 1


class JsonLinesReport(Report):
    """The first line says how many results are `planned`, so that a short file shows as one.

    A file whose results are `kept` is replaced only once they are all in the new one.
    """

    def __init__(self, path: Path, run: Mapping[str, Any], kept: Sequence[Result] = ()) -> None:
        draft = Path(f"{path.resolve()}.draft") if kept else path
        self._file = create(draft)
        self._write({"format": FORMAT, **run})
        for result in kept:
            self.add(result)
        if kept:
            draft.replace(path.resolve())

    def add(self, result: Result) -> None:
        self._write(result.to_json())

    def close(self, unfinished: int) -> None:
        self._file.close()

    def _write(self, record: Mapping[str, Any]) -> None:
        self._file.write(json.dumps(record, allow_nan=False) + "\n")
        self._file.flush()
