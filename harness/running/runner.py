"""Runs cases on a flow, and gives each one result on each processor, whatever becomes of it."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from etconform.harness import progress
from etconform.harness.case import AnyCase, NamedCase
from etconform.harness.checks import verdict
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.evidence import Attempt
from etconform.harness.executors import keeper
from etconform.harness.failure import Failure
from etconform.harness.flow import Flow
from etconform.harness.result import AtStage, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.workers import reach
from etconform.harness.workers.isolation import Send, Worker

# A function stands for a flow that a user's file defines: only a child may run that file.
FlowSource = Flow | Callable[[], Flow]
FlowWork = Callable[[Flow, Send], None]
Messages = Generator[Any, None, None]
# Cases, each with the evidence that there is of it so far.
_Cases = Sequence[tuple[AnyCase, Sequence[Attempt]]]
_Left = dict[int, tuple[AnyCase, Sequence[Attempt]]]

# Seconds, on top of the timeouts of its cases, for a flow's process to import and warm up.
_START_SECONDS = 300


class Lost(UsageError):
    """A flow's process died."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(f"the flow's process died: {cause}")
        self.cause, self.log = cause, log


def run(
    cases: Sequence[AnyCase], flow: FlowSource, settings: Settings, claimed: set[str] | None = None
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the iterator ends every process that it started.

    If any case is lowered, the flow's `operators` are added to `claimed`.
    """
    left: _Left = {position: (case, ()) for position, case in enumerate(cases)}
    lost = Lost("stopped", "")
    if settings.cache and not settings.artifact_dir:
        with contextlib.suppress(Lost):
            yield from _taking(left, _serve_cached, flow, settings)
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (len(left) > settings.jobs, False):
        try:
            serve = functools.partial(_serve, warm, claimed is not None)
            yield from _taking(left, serve, flow, settings, claimed)
        except Lost as error:
            lost = error
    for case, earlier in left.values():
        yield from _not_set_up(case, earlier, flow, settings, lost)


def _taking(
    left: _Left,
    serve: Callable[[_Cases, Settings, Flow, Send], None],
    flow: FlowSource,
    settings: Settings,
    claimed: set[str] | None = None,
) -> Generator[Result, None, None]:
    """The results that `serve` sends. Their cases are taken out of `left`."""
    if not (indices := list(left)):
        return
    work = functools.partial(serve, list(left.values()), settings)
    with contextlib.closing(supervise(work, flow, settings)) as messages:
        for message in messages:
            if isinstance(message, set) and claimed is not None:
                claimed |= message
            elif message.results:
                del left[indices[message.position]]
                yield from message.results
            else:
                index = indices[message.position]
                left[index] = left[index][0], message.attempts


def _not_set_up(
    case: AnyCase, earlier: Sequence[Attempt], flow: FlowSource, settings: Settings, lost: Lost
) -> list[Result]:
    name = flow.name if isinstance(flow, Flow) else "flow()"
    attempt = Attempt(Result(case.id, name, dict(case.params), log=lost.log), delegates=False)
    message = f"the flow could not be set up: {lost.cause}"
    attempt.add(Failure(Outcome.UNKNOWN_FAIL, Stage.BUILD, None, message))
    return verdict.on_each([*map(attempt.on, settings.cpus), *earlier])


def supervise(work: FlowWork, flow: FlowSource, settings: Settings) -> Messages:
    """Does `work` in a process for the flow, and yields what it sends. None is a sign of life."""
    process = start(work, flow, settings)
    with contextlib.closing(process.until_done()) as messages:
        for message in messages:
            if isinstance(message, AtStage):
                progress.tell(message)
            elif message is not None:
                yield message
    check_ending(process)


def start(work: FlowWork, flow: FlowSource, settings: Settings) -> Worker:
    """Each flow has a process of its own, since backends change torch's global state on import."""
    with_flow = functools.partial(_with_flow, work, flow, settings)
    return Worker(with_flow, settings.start_method, timeout=silence(settings), supervisor=True)


def silence(settings: Settings) -> float:
    """How long a flow's process may say nothing: enough for a case, and for its blame."""
    return _START_SECONDS + 2 * settings.seconds


def check_ending(process: Worker) -> None:
    if (death := process.death) and death.internal_error:
        raise InternalError(death.internal_error)
    if death:
        raise Lost(death.cause if death.raised else process.last_words or death.cause, process.log)


def _with_flow(work: FlowWork, flow: FlowSource, settings: Settings, send: Send) -> None:
    # Collecting while ExecuTorch is imported takes a fifth of the time, and frees nothing.
    gc.disable()
    with _keeping_servers(settings):
        from etconform.harness.scheduling import host

        progress.listen(send)
        if settings.cache:
            host.start_watching()
        with host.flows_own_code():
            made = flow if isinstance(flow, Flow) else flow()
        work(made, send)


@contextlib.contextmanager
def _keeping_servers(settings: Settings) -> Iterator[None]:
    if not (settings.runtime or settings.keep_alive):
        yield
        return
    with keeper.opened() as door:
        work = functools.partial(_keep, door, settings.jobs, settings.memory_bytes)
        process = Worker(work, settings.start_method)
        try:
            yield
        finally:
            process.stop()


def _keep(door: int, most_servers: int, memory_limit: int, send: Send) -> None:
    keeper.keep(door, most_servers, memory_limit)


def _serve(
    warm: bool, claims: bool, left: _Cases, settings: Settings, flow: Flow, send: Send
) -> None:
    from etconform.harness.cache.entries import Cache
    from etconform.harness.running import results
    from etconform.harness.scheduling import host

    cases, earlier = [case for case, _ in left], dict(enumerate(seen for _, seen in left))
    host.start(flow, settings, cases, warm)
    if claims and flow.operators:
        with host.flows_own_code(), reach.paused():
            send(set(map(str, flow.operators())))
    cache = Cache(flow, settings) if settings.cache else None
    if cache:
        cache.check_dependencies(case for case in cases if isinstance(case, NamedCase))
    for done in results.of(cases, flow, settings, send, earlier):
        send(replace(done, attempts=()))
        if cache and isinstance(case := cases[done.position], NamedCase):
            cache.remember(case, done.results)


def _serve_cached(left: _Cases, *arguments: Any) -> None:
    from etconform.harness.running import from_cache

    from_cache.serve([case for case, _ in left], *arguments)
