"""Runs the programs of a bundle, as the work of a flow's process. It imports no torch."""

import functools
import gc
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness.bundle import artifact
from etconform.harness.case import NamedCase
from etconform.harness.executor import PythonRuntime
from etconform.harness.executors.command import Command
from etconform.harness.executors.numpy_runtime import NumpyRuntime
from etconform.harness.flow import Flow
from etconform.harness.pipeline.trial import Trial
from etconform.harness.result import NOT_RUN, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.verdict import raw
from etconform.harness.workers import crash_report
from etconform.harness.workers.isolation import Send, Worker, for_a_case, wait_for_any


@dataclass
class _Task:
    index: int
    worker: Worker
    result: Result
    input_set: str | None = None


def with_numpy_runtime(flow: Flow) -> Flow:
    """A simulator reads the lowered graphs, which a bundle does not hold."""
    executor = flow.executor
    if type(executor) is PythonRuntime:
        executor = NumpyRuntime(executor.needs, libraries=executor.libraries)
    return replace(flow, executor=None if executor and executor.reads_graphs else executor)


def serve(
    bundle: Path,
    stored: Mapping[str, Result],
    named_cases: Sequence[NamedCase],
    flow: Flow,
    settings: Settings,
    warm: bool,
    send: Send,
) -> None:
    """Sends each case's position and its result. One with no program ends as it did then."""
    if settings.start_method == "fork":
        _start(flow)
    gc.freeze()
    gc.enable()
    waiting = deque(enumerate(stored[named_case.id] for named_case in named_cases))
    tasks: list[_Task] = []
    try:
        while waiting or tasks:
            while waiting and len(tasks) < settings.jobs:
                index, before = waiting.popleft()
                if before.artifact:
                    tasks.append(_begin(index, before, bundle, flow, settings))
                else:
                    send((index, before))
            wait_for_any(task.worker for task in tasks)
            for task in list(tasks):
                for message in task.worker.messages():
                    task.result, task.input_set = message
                if task.worker.done:
                    tasks.remove(task)
                    send((task.index, _finished(task, stored[task.result.case])))
    finally:
        for task in tasks:
            task.worker.stop()


def _start(flow: Flow) -> None:
    if isinstance(flow.executor, NumpyRuntime):
        flow.executor.start()
        flow.executor.lacking(())
    elif _needs_torch(flow):
        flow.prepare()


def _needs_torch(flow: Flow) -> bool:
    """A backend's own executor is written for torch's tensors."""
    return not isinstance(flow.executor, NumpyRuntime | Command | None)


def _begin(index: int, before: Result, bundle: Path, flow: Flow, settings: Settings) -> _Task:
    lowered = Result(
        before.case,
        before.flow,
        before.params,
        stage=Stage.SERIALIZE,
        input_sets=dict.fromkeys(before.input_sets, NOT_RUN),
        **{name: getattr(before, name) for name in _OF_LOWERING},
    )
    folder = artifact.folder_of(bundle, before)
    work = functools.partial(_run, lowered, folder, flow, settings.start_method != "fork")
    return _Task(index, for_a_case(work, settings), lowered)


_OF_LOWERING = ("tier", "delegated_ops", "undelegated_ops", "partitions", "elements", "pte_bytes",
                "pte_sha256", "wider_bounds", "artifact")  # fmt: skip


def _run(result: Result, folder: Path, flow: Flow, cold: bool, send: Send) -> None:
    if cold:
        _start(flow)
    program, stored = artifact.read(folder)
    trial = Trial(result, stored.terms, lambda *progress: send(progress))
    trial.expected = {call.name: call.expected for call in stored.calls}
    if _needs_torch(flow):
        calls = [replace(c, inputs=list(map(raw.to_torch, c.inputs))) for c in stored.calls]
        program = replace(program, calls=calls)
    with trial.ending_on_error():
        trial.execute(flow.executor, program, set(stored.kernels))
    send((result, None))


def _finished(task: _Task, before: Result) -> Result:
    """Placing the blame needs the graph, so a failure that was there before keeps its own."""
    result = task.result
    crash_report.note_end(result, task.worker, task.input_set)
    result.blame = crash_report.first_guess(result, delegates=True, prebuilt=False)
    if result.blame and result.kind_of_failure == before.kind_of_failure:
        result.blame = before.blame
    return result
