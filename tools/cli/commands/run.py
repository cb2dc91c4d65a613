"""Run suites, and gate on the baselines."""

import argparse
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from etconform.harness.cpu import Cpu
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, RunOptions
from etconform.harness.result import Result
from etconform.tools.cli import failed, flags, parts, rerun
from etconform.tools.cli.parts import Part
from etconform.tools.driver import execution, gates

DEFAULT_SUITE = "operators"

# Gives the command that reruns one case on one flow, from a filter that selects it alone.
Rerun = Callable[[RunOptions, str, str, str], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser, default_report="backend_test_report.csv")
    add = parser.add_argument
    add("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1")
    add("--times", type=Path, action="append", default=[], metavar="RESULTS",
        help="balance the shards by the times in this file")  # fmt: skip
    add("--delegated", action="store_true",
        help="only the cases that the baseline says the backend touches")  # fmt: skip
    add("--resume", action="store_true", help="keep the results that --results holds already")
    add("--update_baseline", action="store_true", help="rewrite the entries of the cases that ran")
    add("--widen_baseline", action="store_true",
        help="allow this run's outcomes as well as the recorded ones")  # fmt: skip
    add("--baseline_dir", type=Path, metavar="DIR",
        help="baselines that are read before the backend's own, and written instead")  # fmt: skip


def _as_command(options: RunOptions, suite: str, flow: str, pattern: str) -> str:
    return rerun.command(options, "run", suite, "-l", flow, "--tier=full", "-f", pattern)


def main(
    args: argparse.Namespace,
    again: Rerun = _as_command,
    program: str = "etconform",
    may_lack_a_pass: bool = False,
) -> int:
    """`program` is what the user would type for this command's siblings."""
    cache, failures, known = flags.cache(args), failed.read(args), flags.suites(args)
    if failures and not failures.keys:
        return failed.none(failures)
    if failures and not (args.flow or args.backend):
        args.flow = failures.flows
    with flags.watching(args):
        words = [*args.suites, *flags.take_positionals(args, known.is_one)]
        words = words or (failures.suites if failures else []) or [DEFAULT_SUITE]
    flows, options = flags.flows(args, words), flags.options(args)
    updating = args.update_baseline or args.widen_baseline
    if args.resume and (not args.results or args.artifact_dir):
        raise UsageError("--resume needs --results FILE, and cannot add to an --artifact_dir")
    if updating and args.max_failures:
        raise UsageError("--max_failures would stop at what the baseline is to record")
    if args.times and not args.shard:
        raise UsageError("--times balances shards, so it needs --shard")
    execution.check_writable(flags.reports(args), args.times)
    with flags.watching(args):
        suites = known.named(words)
    if updating:
        for flow in (suite.gated(flow) for flow in flows for suite in suites):
            gates.check_updatable(flow, options)
    else:
        gates.check_readable(options)
    chosen, selection = parts.selected(suites, flows, args, options, failures)
    for part in () if updating else chosen:
        # More threads should change nothing, so they need no baseline of their own.
        for cpu in map(Cpu, options.processors):
            gate = gates.gate(part.suite.name, part.suite.gated(part.flow), options, cpu)
            if notice := gate.notice():
                print(f"{notice} To record this environment, add --update_baseline.")

    def batch(flow: Flow, of_flow: list[Part]) -> Batch:
        by_id = {case.id: (part, case) for part in of_flow for case in part.named_cases}

        def assess(result: Result) -> None:
            part, case = by_id[result.case]
            gate, own = part.gates[result.cpu], options.of(result)
            result.standing, result.baseline = gate.judge(result, case.tier)
            result.tier = str(case.tier)
            result.rerun = again(own, part.suite.word, flow.name, flags.exactly(case.id))
            if result.result.failed and not result.broken:
                words = ("reduce", str(case.file or case.id), "-l", flow.name)
                result.shrink = rerun.command(own, *words, program=program)
            if updating:
                gate.record(result)

        return Batch(flow, [case for _, case in by_id.values()], assess)

    batches = [batch(flow, [part for part in chosen if part.flow is flow]) for flow in flows]
    plan = replace(
        flags.plan(args, options, batches, cache),
        shard=args.shard,
        selection=selection,
        resume=args.resume,
        require_pass=args.require_run and not may_lack_a_pass,
    )
    status = execution.execute(plan, findings_expected=updating)
    if updating:
        for part in chosen:
            gates.rewrite(part.gates, part.tiers, args.widen_baseline)
        return status
    whole = not (args.filter or failures or options.limits.changed())
    return max([status, *(_report_strays(part) for part in chosen if whole)])


def _report_strays(part: Part) -> int:
    """A case that was deleted or renamed takes its known failure out of sight."""
    strays = sorted({case for gate in part.gates.values() for case in gate.strays(part.tiers)})
    for case in strays:
        print(f"GONE  {case}  {part.flow.name}  is in the baseline, and not in the suite")
    return execution.FINDING if strays else execution.AS_EXPECTED


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(found[1]), int(found[2])
