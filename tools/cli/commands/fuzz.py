"""Run new samples and models for a time, and report what the baselines do not know."""

import argparse
import contextlib
import functools
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etconform.harness.baselines.gate import Gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.harness.workers.isolation import Send
from etconform.reporting.analysis.findings import Findings
from etconform.tools.cli import flags, fuzz_report, parsing
from etconform.tools.driver import catalog, execution, gates

if TYPE_CHECKING:
    from etconform.harness.fuzzer.fuzzing import Campaign

_PROGRESS_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--minutes", type=parsing.minutes, default=10.0, help="default: %(default)g")
    flags.add(parser, "baseline_dir", "limits")
    add("--update_baseline", action="store_true", help="record the new findings as known")
    add("--corpus", type=Path, metavar="DIR",
        help="keep the models that reach new branches here, and start from them")  # fmt: skip
    add("--cover", action="append", default=[], metavar="PACKAGE",
        help="the package whose coverage guides it (default: the flow's backend)")  # fmt: skip
    add("--findings", type=Path, default=Path("fuzz_findings"), metavar="DIR",
        help="where a model that fails is written (default: %(default)s)")  # fmt: skip
    flags.add_flow_selection(parser)
    flags.add_workers(parser)


def main(args: argparse.Namespace) -> int:
    settings = flags.settings(args)
    flow = flags.one_flow(args, settings)
    if args.update_baseline:
        gates.check_updatable(flow, settings)
    else:
        gates.check_readable(settings)
    for folder in filter(None, [args.corpus, args.findings]):
        fuzz_report.check_folder(folder)
    asked = {"seconds": 60 * args.minutes, "cover": args.cover, "corpus": args.corpus}
    asked["known"] = known_findings(flow, settings)
    print(f"Fuzzing {flow.name} with seed {settings.seed}, {settings.jobs} at a time.", flush=True)
    work, spoken = functools.partial(_work, asked, settings), time.monotonic()
    with (
        contextlib.closing(fuzz_report.FuzzReport(args.findings, flow, settings)) as report,
        contextlib.closing(runner.supervise(work, flow, settings)) as messages,
    ):
        for message in messages:
            report.add(message)
            if time.monotonic() - spoken > _PROGRESS_SECONDS:
                spoken = time.monotonic()
                print(report.totals(), flush=True)
    if not report.tally.status and not report.kinds.keys() - {fuzz_report.SKIPPED}:
        raise UsageError("every case was skipped, so nothing was learnt")
    if args.update_baseline and report.tally.status == execution.FINDING:
        print(f"Wrote {_record(report.findings, gates.gate(catalog.FUZZ, flow, settings))}")
        return execution.AS_EXPECTED
    return report.tally.status


def known_findings(flow: Flow, settings: Settings) -> set[str]:
    """A failure that no fault explains is not the one that a baseline puts down to a fault."""
    each = (gates.gate(suite, flow, settings) for suite in (*catalog.suite_names(), catalog.FUZZ))
    return {found for gate in each for found in gate.findings(with_explained=not settings.faults)}


def campaign(settings: Settings, **asked: Any) -> "Campaign":
    """For the flow's process, since it imports torch."""
    from etconform.harness.fuzzer.fuzzing import Campaign

    fresh = catalog.fresh_cases()
    makers = (fresh.samples_of, fresh.fresh_model, fresh.mutant)
    samples, model, mutant = (functools.partial(make, limits=settings.limits) for make in makers)
    return Campaign(samples, fresh.OPERATORS, model, mutant, fresh.family, **asked)


def _work(asked: dict[str, Any], settings: Settings, flow: Flow, send: Send) -> None:
    from etconform.harness.fuzzer import fuzzing

    fuzzing.fuzz(campaign(settings, **asked), flow, settings, send)


def _record(findings: Findings, gate: Gate) -> Path:
    """Adds each finding's smallest example to those that are there."""
    for _, example in findings:
        gate.record(example)
    cases = [*gate.strays(()), *(example.case for _, example in findings)]
    return gate.rewrite(dict.fromkeys(cases, Tier.FULL), widen=False)
