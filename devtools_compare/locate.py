"""The library's entry point."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from etconform.devtools_compare.comparison import Comparison, Request
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send


def locate(
    model: Any,
    inputs: tuple[Any, ...],
    flow: Flow,
    reference: Flow = NO_DELEGATE,
    *,
    atol: float = 1e-3,
    rtol: float = 1e-3,
    keep: Path | None = None,
) -> Comparison:
    """Compares a module operator by operator. `keep` is a folder for the ETRecords and ETDumps."""
    named_case = NamedCase(type(model).__name__, functools.partial(Case, model, inputs))
    # A fork would hang if the caller has run torch on several threads.
    settings = Settings(start_method="spawn")
    request = Request(named_case, reference.ready({}), Settings(), None, atol, rtol, keep)
    return answer(request, flow.ready({}), settings, lambda line: None)


def answer(
    request: Request, flow: runner.FlowSource, outer: Settings, say: Callable[[str], None]
) -> Comparison:
    """`outer` says how to start the flow's process."""
    work = functools.partial(_work, request)
    with contextlib.closing(runner.supervise(work, flow, outer)) as messages:
        for message in messages:
            if isinstance(message, UsageError):
                raise message
            if isinstance(message, Comparison):
                return message
            say(message)
    raise UsageError("the comparison ended with no answer")


def _work(request: Request, flow: Flow, send: Send) -> None:
    from etconform.devtools_compare import job

    job.compare(request, flow, send)
