"""Asks, in a worker, whether flows run here, only lower, or are missing."""

import functools
from collections.abc import Sequence

from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.result import PYTHON_RUNTIME
from etconform.harness.settings import Settings
from etconform.harness.workers import reach
from etconform.harness.workers.isolation import Send, Work, Worker

RUNS, ONLY_LOWERS, MISSING = "runs", "only lowers", "missing"


def of(flows: Sequence[Flow]) -> list[tuple[str, str]]:
    """Each one's state, and a remark. Asking loads the runtime, which may be a broken build."""
    return _in_worker(functools.partial(_ask_all, flows), len(flows)) if flows else []


def judge_of(name: str, partitions: Sequence[str], flows: Sequence[Flow]) -> str | None:
    """A flow of the same backend that can run what the named one could only lower."""
    usual = [flow for flow in flows if not flow.suite]
    # A recipe's backend, or that of a user's export, is known by its delegates.
    kin = [flow for flow in usual if flow.name == name] or [
        flow for flow in usual if getattr(flow.executor, "needs", None) in partitions
    ]
    backends, quantizes = {flow.backend for flow in kin}, bool(kin and kin[0].quantizes)
    others = [flow for flow in usual if flow.backend in backends and flow.name != name]
    others.sort(key=lambda flow: flow.quantizes != quantizes)
    states = zip(others, of(others), strict=True)
    return next((flow.name for flow, (state, _) in states if state == RUNS), None)


def _in_worker(work: Work, count: int) -> list[tuple[str, str]]:
    usual = Settings()
    with reach.paused():
        worker = Worker(work, usual.start_method, timeout=usual.seconds, supervisor=count > 1)
    states = list(worker.until_done())
    if death := worker.death:
        reason = death.cause if death.raised else f"asking {death.cause}: {worker.last_words}"
        states += [(MISSING, reason)] * (count - len(states))
    return states


def _ask_all(flows: Sequence[Flow], send: Send) -> None:
    """A plugin's flow is asked apart, since what it loads would seem to serve the others too."""
    import executorch.runtime  # noqa: F401

    for flow in flows:
        if flow.is_outside:
            send(*_in_worker(functools.partial(_ask, flow), 1))
        else:
            _ask(flow, send)


def _ask(flow: Flow, send: Send) -> None:
    if missing := flow.missing():
        send((MISSING, f"{missing.reason}. {missing.cure}"))
        return
    if flow.is_outside:
        flow.prepare()
    if reason := flow.why_only_lowers() or _why_not_its_delegates(flow):
        send((ONLY_LOWERS, ". ".join(reason.splitlines())))
    else:
        name = flow.executor.name if flow.executor else PYTHON_RUNTIME
        send((RUNS, "" if name == PYTHON_RUNTIME else f"on {name}"))


def _why_not_its_delegates(flow: Flow) -> str | None:
    """For a flow that does not say which one it needs."""
    runtime = flow.executor
    if not (flow.is_outside and isinstance(runtime, PythonRuntime)) or runtime.needs:
        return None
    from etconform.harness.sources import sample

    return next(filter(None, map(runtime.why_not_delegate, sample.backends_of(flow))), None)
