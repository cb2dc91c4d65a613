"""Say whether each flow runs here, only lowers, or is missing."""

import argparse
import functools
from collections.abc import Sequence

from etconform.harness.flow import Flow
from etconform.harness.result import PYTHON_RUNTIME
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send, Worker
from etconform.reporting.report import aligned
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flow_selection(parser)


def main(args: argparse.Namespace) -> int:
    registered = catalog.Flows(args.plugin)
    flows = registered.named(args.flow, args.backend) or list(registered.by_name.values())
    # Asking loads the runtime, which is noisy, and may be a broken build.
    worker = Worker(functools.partial(_ask, flows), Settings.start_method, timeout=Settings.timeout)
    states = list(worker.until_done())
    if worker.death:
        reason = f"asking {worker.death.cause}: {worker.last_words}. Reinstall ExecuTorch."
        states += [("missing", reason)] * (len(flows) - len(states))
    rows = [(flow.name, flow.backend, *state) for flow, state in zip(flows, states, strict=True)]
    print(*aligned(rows), sep="\n")
    return execution.AS_EXPECTED


def _ask(flows: Sequence[Flow], send: Send) -> None:
    for flow in flows:
        if missing := flow.missing():
            send(("missing", f"{missing.reason}. {missing.cure}"))
        elif reason := flow.why_only_lowers():
            send(("only lowers", reason))
        else:
            name = flow.executor.name if flow.executor else PYTHON_RUNTIME
            send(("runs", "" if name == PYTHON_RUNTIME else f"on {name}"))
