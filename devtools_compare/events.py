"""Reads ETDumps with ExecuTorch's `Inspector`, and matches two runs' events by debug handle."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from executorch.devtools import Inspector

from etconform.devtools_compare import coreml, xnnpack
from etconform.harness.verdict.expected import Output
from etconform.harness.verdict.raw import as_output

DELEGATE_CALL = "DELEGATE_CALL"
# The first only wraps a kernel's own event, and the second is the whole call.
_WRAPPERS = ("OPERATOR_CALL", "Method::execute")


@dataclass(frozen=True)
class Event:
    """A kernel, a call of a delegate, or a step inside one. `coreml` has Core ML's columns."""

    name: str
    handles: tuple[int, ...]
    milliseconds: float | None
    outputs: list[Output]
    coreml: dict[str, Any]
    is_on_cpu: bool = False
    is_in_delegate: bool = False

    @property
    def compute_unit(self) -> str:
        return coreml.compute_unit(self.coreml) or ("CPU" if self.is_on_cpu else "unknown")


def open_inspector(etdump: Path, etrecord: Any, debug_buffer: Path | None = None) -> Inspector:
    """An `Inspector` that understands Core ML's events. `etrecord` is a path or an `ETRecord`."""
    return Inspector(
        etdump_path=str(etdump),
        etrecord=str(etrecord) if isinstance(etrecord, Path) else etrecord,
        debug_buffer_path=str(debug_buffer) if debug_buffer else None,
        delegate_metadata_parser=coreml.parse_metadata,
        delegate_time_scale_converter=coreml.to_milliseconds,
    )


def read(inspector: Inspector) -> list[Event]:
    """The events of its calls, in order."""
    blocks = (block for block in inspector.event_blocks if block.name == "Execute")
    return [_event(e) for block in blocks for e in block.events if e.name not in _WRAPPERS]


def _event(event: Any) -> Event:
    handles = () if event.debug_handles is None else event.debug_handles
    data = event.debug_data or []
    # A delegate's call logs its inputs too.
    data = data[-event.num_outputs :] if event.name == DELEGATE_CALL else data
    is_kernel = event.name != DELEGATE_CALL and not event.is_delegated_op
    return Event(
        event.name,
        (handles,) if isinstance(handles, int) else tuple(handles),
        float(event.perf_data.avg) if event.perf_data else None,
        list(map(as_output, data)),
        coreml.parse_metadata(event.raw_delegate_debug_metadatas),
        is_kernel or event.delegate_backend_name == xnnpack.BACKEND,
        bool(event.is_delegated_op),
    )


def max_diff(a: Output, b: Output, atol: float, rtol: float) -> float | None:
    """The largest difference among elements outside the tolerance. None if the shapes differ."""
    if a.values.shape != b.values.shape:
        return None
    first, second = (output.values.astype(np.float64) for output in (a, b))
    with np.errstate(all="ignore"):
        outside = ~np.isclose(first, second, rtol, atol, equal_nan=True)
        differences = np.nan_to_num(np.abs(first - second), nan=math.inf, posinf=math.inf)
    return float(np.max(differences, where=outside, initial=0.0))


def compare_runs(
    runs: Mapping[str, Inspector], atol: float = 1e-3, rtol: float = 1e-3
) -> pd.DataFrame:
    """A row for each debug handle of two tagged runs, and one for each event that has none.

    An event that covers several handles counts for the last, whose value it gives.
    """
    (tag_a, events_a), (tag_b, events_b) = ((tag, read(run)) for tag, run in runs.items())
    a, b = _by_handle(events_a), _by_handle(events_b)
    pairs: list[tuple[int | None, Event | None, Event | None]] = []
    for handle in sorted((a.keys() | b.keys()) - {None}, key=lambda handle: handle or 0):
        # The last events of a handle give its value, so those are the ones that face each other.
        facing = itertools.zip_longest(a.get(handle, [])[::-1], b.get(handle, [])[::-1])
        pairs += [(handle, *pair) for pair in list(facing)[::-1]]
    pairs += [(None, event, None) for event in a.get(None, [])]
    pairs += [(None, None, event) for event in b.get(None, [])]
    rows = []
    for debug_handle, first, second in pairs:
        row: dict[str, Any] = {"debug_handle": debug_handle}
        for tag, event in ((tag_a, first), (tag_b, second)):
            row[tag] = event and event.name
            row[f"{tag}_compute_unit"] = event and event.compute_unit
            row[f"{tag}_time_ms"] = event and event.milliseconds
        row["max_diff"], row["note"] = _difference(first, second, atol, rtol)
        for column in coreml.COLUMNS.values():
            found = (event.coreml[column] for event in (first, second) if event)
            row[column] = next((value for value in found if value is not None), None)
        rows.append(row)
    return pd.DataFrame(rows)


def _by_handle(events: list[Event]) -> dict[int | None, list[Event]]:
    found: dict[int | None, list[Event]] = {}
    # A delegate that says what happens inside it is told by those events.
    for event in sorted(events, key=lambda event: event.name != DELEGATE_CALL):
        found.setdefault(max(event.handles, default=None), []).append(event)
    return found


def _difference(
    a: Event | None, b: Event | None, atol: float, rtol: float
) -> tuple[float | None, str]:
    if not a or not b:
        return None, "unmatched"
    if not a.outputs or not b.outputs:
        return None, "no value"
    differences = [max_diff(x, y, atol, rtol) for x, y in zip(a.outputs, b.outputs, strict=False)]
    if None in differences:
        return None, "shape mismatch"
    return max(difference or 0.0 for difference in differences), ""
