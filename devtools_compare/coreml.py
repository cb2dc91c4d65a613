"""What Core ML's delegate attaches to the events of an ETDump."""

import json
from collections.abc import Sequence
from typing import Any

COLUMNS = {
    "operatorName": "coreml_operator",
    "estimatedCost": "coreml_estimated_cost",
    "preferredComputeUnit": "coreml_preferred_device",
    "supportedComputeUnits": "coreml_supported_devices",
}


def parse_metadata(records: Sequence[str | bytes | Sequence[int]]) -> dict[str, Any]:
    """Of an event's first run. A column is None where its metadata is absent or broken."""
    try:
        found = json.loads(records[0] if isinstance(records[0], str) else bytes(records[0]))
        return {column: found.get(key) for key, column in COLUMNS.items()}
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError):
        return dict.fromkeys(COLUMNS.values())


def to_milliseconds(event_name: str | int, time: float) -> float:
    return time / 1_000_000


def compute_unit(columns: dict[str, Any]) -> str | None:
    """None if the runtime has no profiler."""
    unit = columns[COLUMNS["preferredComputeUnit"]]
    return str(unit) if unit else None
