"""Runs cases on a flow, and gives exactly one result for each, whatever becomes of the workers."""

import contextlib
import functools
import gc
from collections.abc import Callable, Generator, Sequence

from etconform.harness.case import Listing
from etconform.harness.flow import Flow
from etconform.harness.isolation import Send, Worker
from etconform.harness.result import Outcome, Result
from etconform.harness.settings import Settings

# A function stands for a flow that a user's file defines: only a child may run that file.
FlowSource = Flow | Callable[[], Flow]

# Seconds, on top of the timeouts of its cases, for a flow's process to import and warm up.
_START_SECONDS = 300


def run(
    listings: Sequence[Listing], flow: FlowSource, settings: Settings
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the iterator ends every process that it started.

    Each flow has a process of its own, since backends change torch's global state on import.
    """
    left = dict(enumerate(listings))
    # Warming up runs the backend's code outside any case. If that is fatal, do without.
    for warm in (len(listings) > settings.jobs, False):
        indices = list(left)
        work = functools.partial(_serve, list(left.values()), flow, settings, warm)
        silence = _START_SECONDS + 2 * settings.timeout
        host = Worker(work, settings.start_method, timeout=silence, supervisor=True)
        with contextlib.closing(host.until_done()) as messages:
            for position, result in messages:
                del left[indices[position]]
                yield result
        if not left:
            return
    cause = host.death.cause if host.death else "stopped"
    for listing in left.values():
        yield Result(
            listing.id,
            flow.name if isinstance(flow, Flow) else "flow()",
            dict(listing.params),
            Outcome.UNKNOWN_FAIL,
            error=f"the flow could not be set up: {host.last_words or cause}",
            log=host.log,
        )


def _serve(
    listings: Sequence[Listing], flow: FlowSource, settings: Settings, warm: bool, send: Send
) -> None:
    # Collecting while ExecuTorch is imported takes a fifth of the time, and frees nothing.
    gc.disable()
    from etconform.harness import host

    host.serve(listings, flow if isinstance(flow, Flow) else flow(), settings, warm, send)
