"""Say whether each flow runs here, only lowers, or is missing."""

import argparse
import functools
from collections.abc import Sequence

from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.result import PYTHON_RUNTIME
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send, Work, Worker
from etconform.reporting.report import aligned
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flow_selection(parser)


def main(args: argparse.Namespace) -> int:
    registered = catalog.Flows(args.plugin)
    flows = registered.named(args.flow, args.backend) or list(registered.by_name.values())
    # Asking loads the runtime, which is noisy, and may be a broken build.
    states = _in_worker(functools.partial(_ask_all, flows), len(flows))
    rows = [(flow.name, flow.backend, *state) for flow, state in zip(flows, states, strict=True)]
    print(*aligned(rows), sep="\n")
    return execution.AS_EXPECTED


def _in_worker(work: Work, count: int) -> list[tuple[str, str]]:
    worker = Worker(work, Settings.start_method, timeout=Settings.timeout, supervisor=count > 1)
    states = list(worker.until_done())
    if death := worker.death:
        reason = death.cause if death.raised else f"asking {death.cause}: {worker.last_words}"
        states += [("missing", reason)] * (count - len(states))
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
        send(("missing", f"{missing.reason}. {missing.cure}"))
        return
    if flow.is_outside:
        flow.prepare()
    if reason := flow.why_only_lowers() or _why_not_its_delegates(flow):
        send(("only lowers", ". ".join(reason.splitlines())))
    else:
        name = flow.executor.name if flow.executor else PYTHON_RUNTIME
        send(("runs", "" if name == PYTHON_RUNTIME else f"on {name}"))


def _why_not_its_delegates(flow: Flow) -> str | None:
    """For a flow that does not say which one it needs."""
    runtime = flow.executor
    if not (flow.is_outside and isinstance(runtime, PythonRuntime)) or runtime.needs:
        return None
    from etconform.harness.sources import sample

    return next(filter(None, map(runtime.why_not_delegate, sample.backends_of(flow))), None)
