"""Counts the backend's branches that `fuzz` reaches, beside a fuzzer with no guide.

That one runs the numbered samples and graphs in order, and spends no time on cutting failures
down. The two start together with one worker each, are measured alike, and stop together.
"""

import argparse
import contextlib
import functools
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import coverage

from etconform.harness.flow import Flow
from etconform.harness.fuzzer.messages import Kept, Tried
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.workers import reach
from etconform.harness.workers.isolation import Send, wait_for_any
from etconform.tools.cli import app
from etconform.tools.cli.commands import fuzz
from etconform.tools.cli.fuzz_report import FuzzReport
from etconform.tools.driver import catalog, execution

_UNGUIDED_ROUND = 96
_READINGS = 4


def _work(is_guided: bool, folder: str, settings: Settings, flow: Flow, send: Send) -> None:
    """Sends the `Scope`, and then what `fuzz` does, until it is stopped."""
    from etconform.harness.fuzzer import fuzzing
    from etconform.harness.fuzzer.judging import Judge
    from etconform.harness.running import results
    from etconform.harness.scheduling import host

    campaign = fuzz.campaign(settings, known=fuzz.known_findings(flow, settings), seconds=0)
    fuzzer = fuzzing.Fuzzer(campaign, flow, settings, send)
    judge = Judge(campaign.known, campaign.family, flow, settings)
    host.start(flow, settings)
    with fuzzing.measured((), folder, flow, settings):
        send(reach.scope())
        for at in itertools.count():
            if is_guided:
                fuzzer.run_round()
                continue
            numbers = range(at * _UNGUIDED_ROUND, (at + 1) * _UNGUIDED_ROUND)
            cases = [catalog.fresh_cases().named_case(n, settings.limits) for n in numbers]
            cases = [replace(case, retried_on=settings.cpus) for case in cases]
            for done in results.of(cases, flow, settings, lambda news: send(None)):
                send(judge.of_sample(done.results[0], done.attempts))


def _branches(arcs: dict[str, set[tuple[int, int]]]) -> tuple[int, int]:
    """Those taken and all there are, as coverage.py's reports count them."""
    measurement = coverage.Coverage(None, branch=True, config_file=False)
    measurement.get_data().add_arcs(arcs)
    counts = [pair for file in arcs for pair in measurement.branch_stats(file).values()]
    return sum(taken for _, taken in counts), sum(total for total, _ in counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flow", default="xnnpack_static_int8_per_channel")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--findings", type=Path, help="keep the models that fail here")
    args = parser.parse_args()
    flow = catalog.Flows().named([args.flow], [])[0].ready({})
    settings = Settings(args.seed, timeout=900)
    with contextlib.ExitStack() as stack:
        findings = args.findings or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes, reports, scopes = {}, {}, dict[str, reach.Scope]()
        for name in ("unguided", "guided"):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            work = functools.partial(_work, name == "guided", folder, settings)
            processes[name] = runner.start(work, flow, settings)
            stack.callback(processes[name].stop)
            reports[name] = FuzzReport(findings, flow, settings)

        def listen() -> None:
            wait_for_any(processes.values())
            for name, process in processes.items():
                for message in process.messages():
                    if isinstance(message, reach.Scope):
                        scopes[name] = message
                    elif isinstance(message, Tried | Kept):
                        reports[name].add(message)
                runner.check_ending(process)

        # The clock starts once both have their imports behind them.
        while len(scopes) < len(processes):
            listen()
        start, readings = time.monotonic(), []
        for minutes in (args.minutes * (at + 1) / _READINGS for at in range(_READINGS)):
            while time.monotonic() < start + 60 * minutes:
                listen()
            readings.append((minutes, {name: reach.saved(scopes[name]) for name in processes}))
            print(
                *(f"{name}: {reports[name].totals()}" for name in processes), sep="\n", flush=True
            )
        for process in processes.values():
            process.stop()
        reports["guided"].close()
    reached = {}
    for minutes, arcs in readings:
        reached = {name: _branches(found) for name, found in arcs.items()}
        counts = (f"{name} {taken} of {total}" for name, (taken, total) in reached.items())
        print(f"Branches after {minutes:g} minutes: {', '.join(counts)}")
    return (
        execution.AS_EXPECTED if all(taken for taken, _ in reached.values()) else execution.FINDING
    )


if __name__ == "__main__":
    app.exit_with(main)
