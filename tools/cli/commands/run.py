"""Run suites, and gate on the baselines."""

import argparse
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness.baselines.gate import Gate
from etconform.harness.case import NamedCase
from etconform.harness.cpu import Cpu
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, RunOptions
from etconform.harness.result import Result
from etconform.harness.tier import Tier
from etconform.tools.cli import flags, rerun
from etconform.tools.driver import catalog, execution, gates

DEFAULT_SUITE = "operators"

# Gives the command that reruns one case on one flow, from a filter that selects it alone.
Rerun = Callable[[RunOptions, str, str, str], str]


@dataclass(frozen=True)
class _Part:
    """One suite on one flow."""

    suite: str
    flow: Flow
    gates: dict[Cpu, Gate]
    tiers: dict[str, Tier]
    named_cases: list[NamedCase]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser, default_report="backend_test_report.csv")
    add = parser.add_argument
    add("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1")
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
    args.suites += flags.take_positionals(args, catalog.suite_names().__contains__)
    args.suites = args.suites or [DEFAULT_SUITE]
    flows, options = flags.flows(args, args.suites), flags.options(args)
    updating = args.update_baseline or args.widen_baseline
    if args.resume and (not args.results or args.artifact_dir):
        raise UsageError("--resume needs --results FILE, and cannot add to an --artifact_dir")
    execution.check_writable(flags.reports(args))
    if updating:
        for flow in flows:
            gates.check_updatable(flow, options)
    else:
        gates.check_readable(options)
    parts, selection = _parts(flows, args, options)
    for part in parts:
        # More threads should change nothing, so they need no baseline of their own.
        alone = (gates.gate(part.suite, part.flow, options, Cpu(p)) for p in options.processors)
        for notice in () if updating else filter(None, (gate.notice() for gate in alone)):
            print(f"{notice} To record this environment, add --update_baseline.")

    def batch(flow: Flow, of_flow: list[_Part]) -> Batch:
        by_suite = {part.suite: part for part in of_flow}

        def assess(result: Result) -> None:
            part = by_suite[result.case.partition("/")[0]]
            gate, own = part.gates[result.cpu], options.of(result)
            result.standing, result.baseline = gate.judge(result, part.tiers[result.case])
            result.tier = str(part.tiers[result.case])
            result.rerun = again(own, part.suite, flow.name, flags.exactly(result.case))
            if result.result.failed and not result.broken:
                words = ("reduce", result.case, "-l", flow.name)
                result.shrink = rerun.command(own, *words, program=program)
            if updating:
                gate.record(result)

        return Batch(flow, [case for part in of_flow for case in part.named_cases], assess)

    batches = [batch(flow, [part for part in parts if part.flow is flow]) for flow in flows]
    plan = replace(
        flags.plan(args, options, batches),
        shard=args.shard,
        selection=selection,
        resume=args.resume,
        require_pass=args.require_run and not may_lack_a_pass,
    )
    status = execution.execute(plan, findings_expected=updating)
    if updating:
        for part in parts:
            # Others keep only their differences from the default's, so that comes first.
            for cpu in sorted(part.gates, key=lambda cpu: bool(str(cpu))):
                print(f"Wrote {part.gates[cpu].rewrite(part.tiers, widen=args.widen_baseline)}")
                for case in part.gates[cpu].unrecorded():
                    print(f"  without {case}, which is broken")
        return status
    whole = not args.filter and not options.limits.changed()
    return max([status, *(_report_strays(part) for part in parts if whole)])


def _parts(
    flows: Sequence[Flow], args: argparse.Namespace, options: RunOptions
) -> tuple[list[_Part], str]:
    """This shard's parts, and a digest of the cases of all shards."""
    suites = {name: catalog.named_cases(name, options.limits) for name in args.suites}
    named = bool(args.flow or args.backend)
    claimed = {flow.suite for flow in flows}
    parts, everything = [], list[str]()
    for flow in flows:
        for suite, named_cases in suites.items():
            if not named and flow.suite != (suite if suite in claimed else None):
                continue
            own = {cpu: gates.gate(suite, flow, options, cpu) for cpu in options.cpus}
            named_cases = [case for case in named_cases if flow.tries(case.id)]
            chosen = flags.selected(named_cases, args, min(gate.tier for gate in own.values()))
            everything += (f"{flow.name} {case.id}" for case in chosen)
            if args.shard:
                chosen = chosen[args.shard[0] - 1 :: args.shard[1]]
            # A known failure would only spoil its pack.
            chosen = [
                c
                if all(g.expects_a_pass(c.id) for g in own.values())
                else replace(c, packable=False)
                for c in chosen
            ]
            if chosen:
                parts.append(_Part(suite, flow, own, {c.id: c.tier for c in named_cases}, chosen))
    if not everything:
        raise flags.nothing_selected([c for cases in suites.values() for c in cases], args.filter)
    return parts, hashlib.sha256("\n".join(sorted(everything)).encode()).hexdigest()[:16]


def _report_strays(part: _Part) -> int:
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
