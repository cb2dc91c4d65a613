"""Runs cases on a flow, and gives each one result on each processor, whatever becomes of it."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Sequence
from typing import Any

from etconform.harness.case import Source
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
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (len(cases) > settings.jobs, False):
        indices = list(left)
        work = functools.partial(_serve, list(left.values()), settings, warm)
        try:
            with contextlib.closing(supervise(work, flow, settings)) as messages:
                for message in messages:
                    if isinstance(message, AtStage):
                        on_stage(message)
                        continue
                    position, results = message
                    del left[indices[position]]
                    yield from results
        except Lost as error:
            lost = error
        if not left:
            return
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


def supervise(work: FlowWork, flow: FlowSource, settings: Settings) -> Messages:
    """Does `work` in a process for the flow, and yields what it sends. None is a sign of life."""
    process = start(work, flow, settings)
    with contextlib.closing(process.until_done()) as messages:
        yield from (message for message in messages if message is not None)
    check_ending(process)


def start(work: FlowWork, flow: FlowSource, settings: Settings) -> Worker:
    """Each flow has a process of its own, since backends change torch's global state on import."""
    with_flow = functools.partial(_with_flow, work, flow)
    return Worker(with_flow, settings.start_method, timeout=silence(settings), supervisor=True)


def silence(settings: Settings) -> float:
    """How long a flow's process may say nothing: enough for a case, and for its blame."""
    return _START_SECONDS + 2 * settings.timeout


def check_ending(process: Worker) -> None:
    if (death := process.death) and death.internal_error:
        raise InternalError(death.internal_error)
    if death:
        raise Lost(death.cause if death.raised else process.last_words or death.cause, process.log)


def _with_flow(work: FlowWork, flow: FlowSource, send: Send) -> None:
    # Collecting while ExecuTorch is imported takes a fifth of the time, and frees nothing.
    gc.disable()
    from etconform.harness.running import host

    with host.flows_own_code():
        own = flow if isinstance(flow, Flow) else flow()
    work(own, send)


def _serve(cases: Sequence[Source], settings: Settings, warm: bool, flow: Flow, send: Send) -> None:
    from etconform.harness.running import host, jobs

    host.start(flow, settings, cases, warm)
    for finished in jobs.results_on_each(cases, flow, settings, lambda: send(None), send):
        send(finished)
