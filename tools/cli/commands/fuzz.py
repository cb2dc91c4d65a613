"""Run fresh samples and random graphs for a time, and report what the baselines do not know."""

import argparse
import contextlib
import functools
import time
from collections import Counter
from pathlib import Path

from etconform.harness import units
from etconform.harness.baselines.baseline import Finding
from etconform.harness.baselines.gate import Gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.result import GateStatus, Outcome, Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.harness.workers.isolation import Send
from etconform.reporting.analysis.findings import Explanation, Findings
from etconform.reporting.formats.console import describe_finding
from etconform.tools.cli import flags, parsing, rerun
from etconform.tools.driver import catalog, execution, gates

_PROGRESS_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--minutes", type=parsing.minutes, default=10.0, help="default: %(default)g"
    )
    flags.add(parser, "baseline_dir", "limits")
    parser.add_argument("--update_baseline", action="store_true",
                        help="record the new findings as known")  # fmt: skip
    flags.add_flow_selection(parser)
    flags.add_workers(parser)


def main(args: argparse.Namespace) -> int:
    settings = flags.settings(args)
    flow = flags.one_flow(args, settings)
    if args.update_baseline:
        gates.check_updatable(flow, settings)
    else:
        gates.check_readable(settings)
    suites = [*catalog.suite_names(), catalog.FUZZ]
    known = {
        finding for suite in suites for finding in gates.gate(suite, flow, settings).findings()
    }
    print(f"Fuzzing {flow.name} with seed {settings.seed}, {settings.jobs} at a time.", flush=True)
    work = functools.partial(_work, known, settings.limits, settings, 60 * args.minutes)
    kinds, findings, tally = Counter[str](), Findings(), execution.Tally()
    explanation, spoken = Explanation(), time.monotonic()
    try:
        with contextlib.closing(runner.supervise(work, flow, settings)) as results:
            for result in results:
                kinds[_kind(result)] += 1
                tally.add(result)
                explanation.add(result)
                if result.standing != GateStatus.AS_EXPECTED:
                    result.shrink = rerun.shrink(result, settings, result.case, "-l", flow.name)
                    findings.add(result)
                if time.monotonic() - spoken > _PROGRESS_SECONDS:
                    spoken = time.monotonic()
                    print(_totals(kinds, findings), flush=True)
    finally:
        for count, example in findings:
            print(f"\n{describe_finding(count, example)}")
        print(*explanation.lines(), f"\n{_totals(kinds, findings)}", sep="\n", flush=True)
    if not tally.status and not kinds.keys() - {"skipped"}:
        raise UsageError("every case was skipped, so nothing was learnt")
    if args.update_baseline and tally.status == execution.FINDING:
        print(f"Wrote {_record(findings, gates.gate(catalog.FUZZ, flow, settings))}")
        return execution.AS_EXPECTED
    return tally.status


def _record(findings: Findings, gate: Gate) -> Path:
    """Adds each finding's smallest example to those that are there."""
    for _, example in findings:
        gate.record(example)
    cases = [*gate.strays(()), *(example.case for _, example in findings)]
    return gate.rewrite(dict.fromkeys(cases, Tier.FULL), widen=False)


def _work(
    known: set[Finding], limits: Limits, settings: Settings, seconds: float, flow: Flow, send: Send
) -> None:
    from etconform.harness.fuzzer import fuzzing

    fresh = catalog.fresh_cases()
    named_case = functools.partial(fresh.named_case, limits=limits)
    campaign = fuzzing.Campaign(named_case, fresh.GRAPH, fresh.family, known, seconds)
    fuzzing.fuzz(campaign, flow, settings, send)


def _kind(result: Result) -> str:
    if result.result.failed:
        return "known failures" if result.standing == GateStatus.AS_EXPECTED else "new failures"
    if result.result == Outcome.LOWERED_ONLY:
        return "only lowered"
    return "passed" if result.result.passed else "skipped"


def _totals(tally: Counter[str], findings: Findings) -> str:
    kinds = "".join(f", {count} {kind}" for kind, count in tally.most_common())
    cases = units.counted(tally.total(), "case")
    return f"{cases}{kinds}. New findings: {len(findings)}."
