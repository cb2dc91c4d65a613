"""Reads a results file: JSON Lines, or a CSV."""

import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from etconform.harness.result import NOT_RUN, Outcome, Result
from etconform.reporting.results import csv_reader, jsonl
from etconform.reporting.results.runs import Run, Unreadable, rough_signature

MOST_BYTES = 2**30
_SET_ENDINGS = {*Outcome.__members__, NOT_RUN}


class _Header(msgspec.Struct):
    """The keys of a first line that reports compute with."""

    versions: dict[str, Any] | None = None
    flow_options: dict[str, Any] | None = None
    limits: dict[str, Any] | None = None
    planned: int = 0
    shard: tuple[int, int] = (1, 1)


def read(path: Path, keep: Callable[[Result], Result] | None = None) -> Run:
    """JSON Lines are read one by one, and `keep` gives what is held of each."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MOST_BYTES:
                raise _too_large(path)
            encoding = json.detect_encoding(file.peek())
            lines = _limited(path, io.TextIOWrapper(file, encoding, "replace", newline="\n"))
            start = []
            for line in lines:
                start.append(line)
                if line.lstrip().startswith("{"):
                    return _json_lines(str(path), itertools.chain(start, lines), keep)
                if line.strip():
                    return csv_reader.read(str(path), "".join(itertools.chain(start, lines)))
    except OSError as error:
        raise Unreadable(f"cannot read {path}: {error.strerror}") from None
    raise Unreadable(f"{path} is empty")


def _limited(path: Path, text: io.TextIOWrapper) -> Iterator[str]:
    """A pipe has no size to ask for."""
    room = MOST_BYTES
    while line := text.readline(room + 1):
        if (room := room - len(line)) < 0:
            raise _too_large(path)
        yield line


def _too_large(path: Path) -> Unreadable:
    return Unreadable(f"{path}: a results file may hold at most {MOST_BYTES >> 30} GiB")


def _json_lines(source: str, lines: Iterable[str], keep: Callable[[Result], Result] | None) -> Run:
    run = Run(source)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = msgspec.convert(json.loads(line), dict)
            if run.header:
                run.results.append(keep(_result(record)) if keep else _result(record))
            else:
                run.header = _header(record)
        except (ValueError, RecursionError) as error:
            if run.header and not line.endswith("\n") and isinstance(error, json.JSONDecodeError):
                run.gap = "it ends in the middle of a result"
                break
            raise Unreadable(f"{source}:{number}: damaged results: {error}") from None
    if (planned := run.header.get("planned") or 0) > len(run.results):
        run.gap = f"it has {len(run.results)} of its {planned} results"
    return run


def _header(record: dict[str, Any]) -> dict[str, Any]:
    if "format" not in record or "case" in record:
        raise ValueError("the first line must describe the run, and have a format")
    if record["format"] != jsonl.FORMAT:
        raise ValueError(f"this etconform reads format {jsonl.FORMAT}, so upgrade it")
    header = {key: value for key, value in record.items() if value is not None}
    index, count = msgspec.convert(header, _Header).shard
    if not 1 <= index <= count:
        raise ValueError("its shard is not part I of N")
    return header


def _result(record: dict[str, Any]) -> Result:
    if "format" in record and "case" not in record:
        raise ValueError("a second run starts here. Give each run's file by itself")
    result = Result.from_json({key: value for key, value in record.items() if value is not None})
    if unknown := {*result.all_sets.values()} - _SET_ENDINGS:
        raise ValueError(f"unknown outcome {min(unknown)!r}")
    if "params" not in record and (listed := re.search(r"\[(.*)\]$", result.case)):
        result.params = dict(re.findall(r"([^=,]+)=([^,]*)", listed[1]))
    if "signature" not in record:
        result.signature = rough_signature(result.error)
    return result
