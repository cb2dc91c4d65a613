"""Profiles a model's program, as one more check on the path, so that its outputs are judged too."""

import pickle
from collections.abc import Iterator
from pathlib import Path

from etconform.devtools_compare.profiling import of_program, times
from etconform.devtools_compare.profiling.recording import Recorder
from etconform.harness.checks import timing
from etconform.harness.checks.subject import Subject
from etconform.harness.cost.anatomy import Profile
from etconform.harness.executor import PythonRuntime
from etconform.harness.failure import Failure


def check(path: Path, subject: Subject) -> Iterator[Failure]:
    """Leaves the `Profile` at `path`: at first with no times, in case the runtime dies."""
    prepared, executor = subject.prepared, subject.executor
    anatomy = subject.made.anatomy
    profile = (
        Profile(anatomy) if anatomy else of_program.read(prepared.program, prepared.data_files)
    )
    can_trace = isinstance(executor, PythonRuntime) and bool(subject.outputs)
    if not can_trace:
        profile.notes.append("There are no times: ExecuTorch's Python runtime did not run it.")
    elif len(subject.outputs) < len(prepared.calls):
        profile.notes.append("There are no times, since a call was refused.")
        can_trace = False
    path.write_bytes(pickle.dumps(profile))
    firsts = {call.method: call for call in reversed(prepared.calls)} if can_trace else {}
    for call in filter(None, map(firsts.get, prepared.methods)):
        assert isinstance(executor, PythonRuntime)
        recorder, seconds = Recorder.like(executor), dict[int, float]()
        for found in timing.repeated(subject, call, recorder, subject.tracker.for_timing()):
            if isinstance(found, Failure):
                yield found
                return
            seconds[found[0]] = found[1]
        profile.timings.append(times.timed(call.method, seconds, recorder, profile.anatomy))
    times.add_findings(profile)
    path.write_bytes(pickle.dumps(profile))
