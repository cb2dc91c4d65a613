"""The process of one flow: imports the backend once, warms up, and forks a worker for each case."""

import dataclasses
import functools
import gc
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch

from etconform.harness.authoring.tensors import tensor
from etconform.harness.case import Case, NamedCase
from etconform.harness.flow import Flow
from etconform.harness.pipeline import blame, packing
from etconform.harness.pipeline.model_pipeline import ModelPipeline
from etconform.harness.pipeline.stepwise import Pipeline
from etconform.harness.result import Blame, Result
from etconform.harness.settings import Settings
from etconform.harness.shortcuts.common import SHORTCUTS
from etconform.harness.workers import crash_report
from etconform.harness.workers.isolation import (
    Send,
    Worker,
    for_a_case,
    make_forks_cheap,
    wait_for_any,
)

# Past this, a longer warm-up pays for itself.
_MANY_CASES = 50


@dataclass
class _Task:
    """A case at work. It runs once for its result, and may run again to place the blame."""

    index: int
    worker: Worker
    result: Result
    input_set: str | None = None
    blaming: bool = False


@dataclass
class _Pack:
    """Cases at work in one program. `left` has those that are not yet dealt with, by place."""

    left: dict[int, int]
    worker: Worker


def serve(
    named_cases: Sequence[NamedCase], flow: Flow, settings: Settings, warm: bool, send: Send
) -> None:
    """Sends each case's position and its result, and None to show that work goes on."""
    start(flow, settings, warm, thoroughly=len(named_cases) > _MANY_CASES)
    for finished in results(named_cases, flow, settings, lambda: send(None)):
        send(finished)


def start(flow: Flow, settings: Settings, warm: bool, thoroughly: bool = False) -> None:
    """Makes this process the one that workers are forked from."""
    if settings.start_method == "fork":
        set_up(flow, settings)
        if warm:
            # That is the kernel's work, so another core can do it meanwhile.
            with ThreadPoolExecutor(1) as background:
                background.submit(make_forks_cheap)
                warm_up(flow, settings, thoroughly)
    # The reports of workers are garbage here, and would otherwise pile up.
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()


def results(
    named_cases: Sequence[NamedCase],
    flow: Flow,
    settings: Settings,
    on_retry: Callable[[], None] = lambda: None,
) -> Generator[tuple[int, Result], None, None]:
    """Each case's position and its result, in the order in which they finish."""
    waiting = deque(packing.groups(named_cases, flow, settings))
    tasks: list[_Task | _Pack] = []
    try:
        while waiting or tasks:
            while waiting and _has_room(named_cases[waiting[0][0]], tasks, named_cases, settings):
                tasks.append(_begin(waiting.popleft(), named_cases, flow, settings))
            wait_for_any(task.worker for task in tasks)
            for task in list(tasks):
                if isinstance(task, _Pack):
                    yield from _advance_pack(task, waiting)
                    if task.worker.done:
                        tasks.remove(task)
                        on_retry()
                elif _advance(task, named_cases[task.index], flow, settings):
                    tasks.remove(task)
                    yield task.index, task.result
    finally:
        for task in tasks:
            task.worker.stop()


def _has_room(
    named_case: NamedCase,
    tasks: list[_Task | _Pack],
    named_cases: Sequence[NamedCase],
    settings: Settings,
) -> bool:
    models = sum(isinstance(task, _Task) and named_cases[task.index].whole_model for task in tasks)
    return len(tasks) < settings.jobs and (
        not named_case.whole_model or models < settings.model_jobs
    )


def _begin(
    group: list[int], named_cases: Sequence[NamedCase], flow: Flow, settings: Settings
) -> _Task | _Pack:
    first, *more = members = [named_cases[index] for index in group]
    if more:
        work = functools.partial(packing.run, members, flow, settings)
        return _Pack(dict(enumerate(group)), _start(work, flow, settings))
    worker = _start(functools.partial(_run_case, first, flow, settings), flow, settings)
    return _Task(group[0], worker, Result(first.id, flow.name, dict(first.params)))


def _advance_pack(pack: _Pack, waiting: deque[list[int]]) -> Iterator[tuple[int, Result]]:
    """A pack gives only passes. Every other case is queued again, in a smaller group."""
    for place, passed in pack.worker.messages():
        index = pack.left.pop(place)
        if passed:
            yield index, passed
        else:
            waiting.appendleft([index])
    if pack.worker.done:
        waiting.extendleft(packing.halves(list(pack.left.values())))


def _advance(task: _Task, named_case: NamedCase, flow: Flow, settings: Settings) -> bool:
    """Takes in the worker's news, and says whether the result is final."""
    for message in task.worker.messages():
        if isinstance(message, Blame):
            task.result.blame = message
        else:
            task.result, task.input_set = message
    if not task.worker.done or task.blaming:
        return task.worker.done
    result = task.result
    crash_report.note_end(result, task.worker, task.input_set)
    prebuilt = bool(settings.pte)
    result.blame = crash_report.first_guess(result, delegates=flow.delegates, prebuilt=prebuilt)
    if not blame.worth_asking(result, settings):
        return True
    task.blaming = True
    task.worker = _start(
        functools.partial(blame.ask, named_case, flow, settings, result), flow, settings
    )
    return False


def _start(work: Callable[[Send], None], flow: Flow, settings: Settings) -> Worker:
    return for_a_case(functools.partial(_in_worker, work, flow, settings), settings)


def _in_worker(work: Callable[[Send], None], flow: Flow, settings: Settings, send: Send) -> None:
    if settings.start_method != "fork":
        set_up(flow, settings)
    # Most workers are gone before their garbage matters, and what they inherit is not garbage.
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()
    work(send)


def _run_case(named_case: NamedCase, flow: Flow, settings: Settings, send: Send) -> None:
    kind = ModelPipeline if named_case.whole_model else Pipeline
    pipeline = kind(named_case, flow, settings, lambda *progress: send(progress))
    send((pipeline.run(settings.artifact_dir), None))


def set_up(flow: Flow, settings: Settings) -> None:
    torch.set_num_threads(1)
    if not settings.stock:
        for shortcut in SHORTCUTS:
            shortcut.take()
    flow.prepare()
    if not settings.stock:
        for shortcut in flow.shortcuts:
            shortcut.take()


def warm_up(flow: Flow, settings: Settings, thoroughly: bool = False) -> None:
    """Fills the caches and lazy imports that cases need. Nothing is loaded or run here: a child
    would hang in the threads that a runtime starts."""
    nn = torch.nn
    models = [nn.Sequential(nn.Conv2d(2, 2, 1), nn.ReLU(), nn.Linear(3, 2), nn.Softplus())]
    if thoroughly:
        resize = nn.Upsample(scale_factor=2, mode="bilinear")
        models += [nn.Sequential(resize), nn.Sequential(nn.MaxPool2d(2), nn.Flatten())]
    lowering = dataclasses.replace(flow, executor=None)
    for model in models:
        named_case = NamedCase("warm-up", functools.partial(Case, model, [tensor((1, 2, 3, 3))]))
        Pipeline(named_case, lowering, dataclasses.replace(settings, pte=None)).run()
    flow.why_only_lowers()
