"""Runs cases on a flow, and gives each one result on each processor, whatever becomes of it."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Sequence
from typing import Any

from etconform.harness.case import NamedCase, Source
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import AtStage, Outcome, Result
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send, Worker

# A function stands for a flow that a user's file defines: only a child may run that file.
FlowSource = Flow | Callable[[], Flow]
FlowWork = Callable[[Flow, Send], None]
Messages = Generator[Any, None, None]

# Seconds, on top of the timeouts of its cases, for a flow's process to import and warm up.
_START_SECONDS = 300


class Lost(UsageError):
    """A flow's process died."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(f"the flow's process died: {cause}")
        self.cause, self.log = cause, log


def run(
    cases: Sequence[Source],
    flow: FlowSource,
    settings: Settings,
    on_stage: Callable[[AtStage], None] = lambda at: None,
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the iterator ends every process that it started."""
    left, lost = dict(enumerate(cases)), Lost("stopped", "")
    if settings.cache and not settings.artifact_dir:
        with contextlib.suppress(Lost):
            yield from _taking(left, _serve_stored, flow, settings, on_stage)
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (len(left) > settings.jobs, False):
        try:
            yield from _taking(left, functools.partial(_serve, warm), flow, settings, on_stage)
        except Lost as error:
            lost = error
    for case in left.values():
        unstarted = Result(
            case.id,
            flow.name if isinstance(flow, Flow) else "flow()",
            dict(case.params),
            Outcome.UNKNOWN_FAIL,
            error=f"the flow could not be set up: {lost.cause}",
            log=lost.log,
        )
        yield from map(unstarted.on, settings.cpus)


def _taking(
    left: dict[int, Source],
    serve: Callable[[Sequence[Source], Settings, Flow, Send], None],
    flow: FlowSource,
    settings: Settings,
    on_stage: Callable[[AtStage], None],
) -> Generator[Result, None, None]:
    """The results that `serve` sends. Their cases are taken out of `left`."""
    if not (indices := list(left)):
        return
    work = functools.partial(serve, list(left.values()), settings)
    with contextlib.closing(supervise(work, flow, settings)) as messages:
        for message in messages:
            if isinstance(message, AtStage):
                on_stage(message)
                continue
            position, results = message
            del left[indices[position]]
            yield from results


def supervise(work: FlowWork, flow: FlowSource, settings: Settings) -> Messages:
    """Does `work` in a process for the flow, and yields what it sends. None is a sign of life."""
    process = start(work, flow, settings)
    with contextlib.closing(process.until_done()) as messages:
        yield from (message for message in messages if message is not None)
    check_ending(process)


def start(work: FlowWork, flow: FlowSource, settings: Settings) -> Worker:
    """Each flow has a process of its own, since backends change torch's global state on import."""
    with_flow = functools.partial(_with_flow, work, flow, bool(settings.cache))
    return Worker(with_flow, settings.start_method, timeout=silence(settings), supervisor=True)


def silence(settings: Settings) -> float:
    """How long a flow's process may say nothing: enough for a case, and for its blame."""
    return _START_SECONDS + 2 * settings.timeout


def check_ending(process: Worker) -> None:
    if (death := process.death) and death.internal_error:
        raise InternalError(death.internal_error)
    if death:
        raise Lost(death.cause if death.raised else process.last_words or death.cause, process.log)


def _with_flow(work: FlowWork, flow: FlowSource, is_watched: bool, send: Send) -> None:
    # Collecting while ExecuTorch is imported takes a fifth of the time, and frees nothing.
    gc.disable()
    from etconform.harness.scheduling import host

    if is_watched:
        host.start_watching()
    with host.flows_own_code():
        own = flow if isinstance(flow, Flow) else flow()
    work(own, send)


def _serve(warm: bool, cases: Sequence[Source], settings: Settings, flow: Flow, send: Send) -> None:
    from etconform.harness.cache.entries import Store
    from etconform.harness.scheduling import host, scheduler

    host.start(flow, settings, cases, warm)
    store = Store(flow, settings) if settings.cache else None
    if store:
        store.check_facts(case for case in cases if isinstance(case, NamedCase))
    for index, results in scheduler.results_on_each(
        cases, flow, settings, lambda: send(None), send
    ):
        send((index, results))
        if store and isinstance(case := cases[index], NamedCase):
            store.remember(case, results)


def _serve_stored(*arguments: Any) -> None:
    from etconform.harness.running import from_cache

    from_cache.serve(*arguments)
