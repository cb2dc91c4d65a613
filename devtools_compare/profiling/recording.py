"""Runs a program with ExecuTorch's event tracer on, and reads how long each instruction took."""

import statistics
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc

from etconform.devtools_compare.events import DELEGATE_CALL
from etconform.harness.executor import PythonRuntime

_OF_INSTRUCTIONS = (DELEGATE_CALL, "OPERATOR_CALL")
_NANOSECOND = 1e-9


@dataclass
class Instruction:
    """Medians, in seconds. `inside` has a delegate's own events in order, by name or number."""

    seconds: float = 0.0
    inside: dict[int | str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recorder(PythonRuntime):
    """It keeps the last program that it loaded, for its ETDump."""

    _programs: list[Any] = field(default_factory=list, kw_only=True, hash=False)

    @classmethod
    def like(cls, runtime: PythonRuntime) -> "Recorder":
        return cls(**vars(runtime))

    def open(self, path: Path, data: Any) -> Any:
        self._programs[:] = [self._runtime().load_program(path, enable_etdump=True, data_path=data)]
        return self._programs[0]

    def instructions(self, calls: Collection[int]) -> dict[int, Instruction]:
        """Over the calls with these numbers. One in a loop counts with all its rounds."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.etdp")
            self._programs[0].write_etdump_result_to_file(str(path), None)
            dump = deserialize_from_etdump_flatcc(path.read_bytes())
        runs = [run for run in dump.run_data if run.name == "Execute"]
        each = [_times(run.events or ()) for number, run in enumerate(runs) if number in calls]
        found: dict[int, Instruction] = defaultdict(Instruction)
        for key in dict.fromkeys(key for times in each for key in times):
            (number, inner), seconds = key, statistics.median(t.get(key, 0.0) for t in each)
            if inner is None:
                found[number].seconds = seconds
            else:
                found[number].inside[inner] = seconds
        return dict(found)


def _times(events: Sequence[Any]) -> dict[tuple[int, int | str | None], float]:
    times: dict[tuple[int, int | str | None], float] = defaultdict(float)
    for event in filter(None, (event.profile_event for event in events)):
        number = event.delegate_debug_id_int
        inner = event.delegate_debug_id_str or (None if number in (None, -1) else number)
        if inner is not None or event.name in _OF_INSTRUCTIONS:
            times[event.instruction_id, inner] += (event.end_time - event.start_time) * _NANOSECOND
    return times
