"""A replay bundle: a run's results, and the programs that they came from."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.bundle import artifact
from etconform.harness.errors import UsageError
from etconform.harness.limits import Limits
from etconform.harness.result import Result

# Each format adds fields, with defaults, to the records of the one before.
FORMAT = 6
INDEX = "bundle.jsonl"
_HEADER = {"planned": int, "seed": int, "flow_options": dict, "limits": dict}


@dataclass(frozen=True)
class Bundle:
    """`run` is the first line of the index."""

    folder: Path
    run: dict[str, Any]
    results: list[Result]


def start(folder: Path) -> Path:
    """Makes room for a bundle, and gives the path of its index. It replaces only another one."""
    try:
        if folder.exists() and any(folder.iterdir()) and not (folder / INDEX).is_file():
            raise UsageError(
                f"cannot store a bundle in {folder}: it holds other files. Name an empty folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / INDEX).write_text("")
        if (folder / artifact.PROGRAMS).exists():
            shutil.rmtree(folder / artifact.PROGRAMS)
    except OSError as error:
        raise UsageError(f"cannot store a bundle in {folder}: {error.strerror}") from None
    return folder / INDEX


def read(folder: Path) -> Bundle:
    """Checks every file before anything is run."""
    index = folder / INDEX
    try:
        first, *lines = index.read_bytes().splitlines() or [b""]
    except OSError as error:
        raise UsageError(f"{folder} is not a bundle: {index}: {error.strerror}") from None
    number, results = 1, {}
    try:
        run = _header(json.loads(first))
        for number, line in enumerate(lines, start=2):  # noqa: B007
            result = Result.from_json(json.loads(line))
            if result.artifact:
                artifact.verify(artifact.folder_of(folder, result), result.artifact)
            elif result.result.passed:
                raise ValueError(f"{result.case} passed, and has no program")
            results[result.column, result.case] = result
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise UsageError(f"{index}:{number}: damaged bundle: {error}") from None
    if len(results) != run["planned"]:
        counts = f"{len(results)} of its {run['planned']} cases"
        raise UsageError(f"{index}: partial bundle: it has {counts}")
    return Bundle(folder, run, list(results.values()))


def _header(run: dict[str, Any]) -> dict[str, Any]:
    if run.get("bundle") not in range(1, FORMAT + 1):
        raise ValueError(f"this etconform reads formats up to {FORMAT}, not {run.get('bundle')}")
    for key, kind in _HEADER.items():
        if not isinstance(run.get(key), kind):
            raise ValueError(f"the first line lacks {key}")
    Limits(**run["limits"])
    return run
