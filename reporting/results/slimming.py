"""Results in little memory, for the commands that hold a quarter of a million."""

import dataclasses
import sys
from typing import Any

from etconform.harness.result import Result

_FIELDS = tuple(field.name for field in dataclasses.fields(Result))
# No report shows these, or more of a log than its two ends.
_DROPPED, _LOG_END = ("pte_sha256", "artifact"), 2000
_MOST_SHARED = 50_000

_shared: dict[str, Any] = {}


class _Slim(Result):
    """A dict of so many attributes would be most of its size."""

    __slots__ = _FIELDS


def slim(result: Result) -> Result:
    """Equal values are shared between results."""
    values: dict[str, Any] = vars(result) | dict.fromkeys(_DROPPED)
    if len(log := result.log) > 2 * _LOG_END + 5:
        values["log"] = f"{log[:_LOG_END]}\n...\n{log[-_LOG_END:]}"
    times = values.pop("times")
    shared = {name: _one_of(value) for name, value in values.items()}
    return _Slim(**shared, times={sys.intern(str(stage)): t for stage, t in times.items()})


def _one_of(value: Any) -> Any:
    if type(value) is str:
        return sys.intern(value)
    if not isinstance(value, dict | list):
        return value
    if (known := _shared.get(key := repr(value))) is not None:
        return known
    if len(_shared) > _MOST_SHARED:
        _shared.clear()
    if isinstance(value, dict):
        value = {_one_of(name): _one_of(item) for name, item in value.items()}
    return _shared.setdefault(key, value)
