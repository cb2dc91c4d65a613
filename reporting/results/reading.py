"""Reads a results file: JSON Lines, or a CSV."""

import io
import itertools
import json
import re
import typing
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from etconform.harness.result import Result
from etconform.reporting.results import csv_reader, jsonl
from etconform.reporting.results.runs import Run, Unreadable, rough_signature

MOST_BYTES = 2**30
_HEADER = {"versions": dict, "flow_options": dict, "limits": dict, "planned": int, "shard": list}
_NUMBER = (int, float)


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
            record = json.loads(line)
            if run.header:
                run.results.append(keep(_result(record)) if keep else _result(record))
            else:
                run.header = _header(record)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            if run.header and not line.endswith("\n") and isinstance(error, json.JSONDecodeError):
                run.gap = "it ends in the middle of a result"
                break
            why = f"unknown or missing {error}" if isinstance(error, KeyError) else error
            raise Unreadable(f"{source}:{number}: damaged results: {why}") from None
    if (planned := run.header.get("planned") or 0) > len(run.results):
        run.gap = f"it has {len(run.results)} of its {planned} results"
    return run


def _header(record: dict[str, Any]) -> dict[str, Any]:
    if "format" not in record or "case" in record:
        raise ValueError("the first line must describe the run, and have a format")
    if record["format"] != jsonl.FORMAT:
        raise ValueError(f"this etconform reads format {jsonl.FORMAT}, so upgrade it")
    header = {key: value for key, value in record.items() if value is not None}
    for key, kind in _HEADER.items():
        _check([header[key]] if key in header else [], kind, key)
    index, count = header.get("shard", (1, 1))
    if not (isinstance(index, int) and isinstance(count, int) and 1 <= index <= count):
        raise ValueError("its shard is not part I of N")
    return header


def _result(record: dict[str, Any]) -> Result:
    if "format" in record and "case" not in record:
        raise ValueError("a second run starts here. Give each run's file by itself")
    result = Result.from_json({key: value for key, value in record.items() if value is not None})
    for name, kind in _FIELD_TYPES.items():
        if not isinstance(getattr(result, name), kind):
            raise TypeError(f"{name} has the wrong type")
    _check([*result.params.values(), *result.partitions], str, "params or partitions")
    counts = [*result.delegated_ops.values(), *result.undelegated_ops.values()]
    _check([*result.times.values(), *counts], _NUMBER, "times or operator counts")
    for stats in filter(None, [*result.outputs, result.model]):
        _check(vars(stats).values(), (*_NUMBER, type(None)), "a figure")
    if "params" not in record and (listed := re.search(r"\[(.*)\]$", result.case)):
        result.params = dict(re.findall(r"([^=,]+)=([^,]*)", listed[1]))
    if "signature" not in record:
        result.signature = rough_signature(result.error)
    # This raises for an outcome that it does not know.
    _ = result.failing_sets
    return result


def _check(values: Iterable[Any], kind: Any, name: str) -> None:
    if not all(isinstance(value, kind) for value in values):
        raise TypeError(f"{name} has the wrong type")


_FIELD_TYPES = {
    name: origin if (origin := typing.get_origin(hint)) in (dict, list) else hint
    for name, hint in typing.get_type_hints(Result).items()
}
