"""Runs cases on a flow, and gives exactly one result for each, whatever becomes of the workers."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Sequence
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send, Worker

# A function stands for a flow that a user's file defines: only a child may run that file.
FlowSource = Flow | Callable[[], Flow]

# Seconds, on top of the timeouts of its cases, for a flow's process to import and warm up.
START_SECONDS = 300

Messages = Generator[Any, None, None]
# The work of a flow's process, in the form of `host.serve`, which is the default.
Serve = Callable[[Sequence[NamedCase], Flow, Settings, bool, Send], None]


class Lost(UsageError):
    """A flow's process died."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(f"the flow's process died: {cause}")
        self.cause, self.log = cause, log


def run(
    named_cases: Sequence[NamedCase],
    flow: FlowSource,
    settings: Settings,
    serve: Serve | None = None,
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the iterator ends every process that it started.

    Each flow has a process of its own, since backends change torch's global state on import.
    """
    left, lost = dict(enumerate(named_cases)), Lost("stopped", "")
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (len(named_cases) > settings.jobs, False):
        indices = list(left)
        work = functools.partial(_serve, serve, list(left.values()), settings, warm)
        try:
            with contextlib.closing(supervise(work, flow, settings)) as messages:
                for position, result in messages:
                    del left[indices[position]]
                    yield result
        except Lost as error:
            lost = error
        if not left:
            return
    for named_case in left.values():
        yield Result(
            named_case.id,
            flow.name if isinstance(flow, Flow) else "flow()",
            dict(named_case.params),
            Outcome.UNKNOWN_FAIL,
            error=f"the flow could not be set up: {lost.cause}",
            log=lost.log,
        )


def supervise(work: Callable[[Flow, Send], None], flow: FlowSource, settings: Settings) -> Messages:
    """Does `work` in a process for the flow, and yields what it sends. None is a sign of life."""
    silence = START_SECONDS + 2 * settings.timeout
    with_flow = functools.partial(_with_flow, work, flow)
    host = Worker(with_flow, settings.start_method, timeout=silence, supervisor=True)
    with contextlib.closing(host.until_done()) as messages:
        yield from (message for message in messages if message is not None)
    if host.death:
        raise Lost(host.last_words or host.death.cause, host.log)


def _with_flow(work: Callable[[Flow, Send], None], flow: FlowSource, send: Send) -> None:
    # Collecting while ExecuTorch is imported takes a fifth of the time, and frees nothing.
    gc.disable()
    work(flow if isinstance(flow, Flow) else flow(), send)


def _serve(
    serve: Serve | None,
    named_cases: Sequence[NamedCase],
    settings: Settings,
    warm: bool,
    flow: Flow,
    send: Send,
) -> None:
    if serve is None:
        from etconform.harness.running.host import serve
    assert serve
    serve(named_cases, flow, settings, warm, send)
