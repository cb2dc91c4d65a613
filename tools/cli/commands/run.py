"""Run suites, and gate on the baselines."""

import argparse
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Workload
from etconform.harness.result import Result
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.harness.units import counted
from etconform.reporting.report import printable
from etconform.reporting.results import csv_report
from etconform.tools.cli import covering, failed, flags, parts, user_files
from etconform.tools.cli.parts import Part
from etconform.tools.driver import catalog, execution, gates, rerun
from etconform.tools.driver.history import Failures, Key
from etconform.tools.driver.suites import Suite
from etconform.tools.driver.untested import Untested

DEFAULT_SUITE = "operators"
_DEFAULT_REPORT = Path("backend_test_report.csv")

# Gives the command that reruns cases of some suites on one flow, from a filter that selects them.
Rerun = Callable[[Settings, Sequence[str], Sequence[str], str], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser)
    flags.add_quality(parser)
    flags.add(parser, "baseline_dir")
    covering.add_arguments(parser)
    add = parser.add_argument
    add("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1")
    add("--times", type=Path, action="append", default=[], metavar="RESULTS",
        help="balance the shards by the times in this file")  # fmt: skip
    add("--delegated", action="store_true",
        help="only the cases whose operator the baseline says the backend takes")  # fmt: skip
    add("--forms", choices=("auto", "search", "off"), default="auto",
        help="if the backend declines a family of cases, search for a form that it takes "
        "(default: auto, which searches unless a baseline records the answer)")  # fmt: skip
    add("--resume", action="store_true", help="keep the results that --results holds already")
    add("--update_baseline", action="store_true", help="rewrite the entries of the cases that ran")
    add("--widen_baseline", action="store_true",
        help="allow this run's outcomes as well as the recorded ones")  # fmt: skip


@covering.measured
def main(
    args: argparse.Namespace,
    again: Rerun = rerun.of_suites,
    program: str = "etconform",
    may_lack_a_pass: bool = False,
) -> int:
    """`program` is what the user would type for this command's siblings."""
    settings = replace(flags.settings(args), resumable=bool(args.results))
    failures = failed.read(args, settings)
    if failures and not failures.keys:
        return failed.none(failures)
    settings, updating = failed.with_company(failures, settings), _is_updating(args, settings)
    suites = _suites(args, settings, failures)
    has_users_models = any(suite.is_users for suite in suites)
    for limit in ("min_sqnr", "min_metric", "min_top1"):
        if getattr(settings, limit) is not None and not has_users_models:
            raise UsageError(f"--{limit} is for your own models: name a folder of them")
    if failures and has_users_models:
        failures = failures.among(catalog.Flows(settings.plugins).by_name)
    flows = _flows(args, settings, suites, failures)
    _check_reports(args, [c.file for suite in suites for c in suite.named_cases if c.file])
    chosen, selection = parts.selected(suites, flows, args, settings, failures)
    _check_baselines(chosen, settings, updating)
    is_part = args.filter or args.shard or args.resume or args.max_failures
    untested = _untested(chosen) if not (is_part or failures) else {}
    part_of = {(p.flow.name, case.id): (p, case) for p in chosen for case in p.named_cases}
    recurred: dict[Key, bool] = {}

    def assessing(flow: Flow) -> Callable[[Result], None]:
        named = [] if flow is catalog.OF_FILES else ["-l", flow.name]

        def assess(result: Result) -> None:
            part, case = part_of[flow.name, result.case]
            gate, ids = part.gates[result.cpu], (*result.company, case.id)
            result.standing, result.baseline = gate.judge(result, case.tier)
            result.tier = str(case.tier)
            if case.is_users:
                user_files.advise(result, settings)
            words = {part_of.get((flow.name, one), (part,))[0].suite.word: None for one in ids}
            repeating = rerun.settings_of(result, settings)
            result.rerun = again(repeating, list(words), named, rerun.exactly(*ids))
            what = str(case.file or case.id)
            result.shrink = rerun.shrink(result, settings, what, *named, program=program)
            if updating:
                gate.record(result)
            if flow.name in untested:
                untested[flow.name].add(result)
            if result.case in part.searched.failed:
                recurred[flow.name, result.case] = result.result.failed

        return assess

    plan = replace(
        flags.plan(args, settings, list(_workloads(chosen, settings, assessing, untested))),
        shard=args.shard,
        selection=selection,
        resume=args.resume,
        require_pass=args.require_run and not may_lack_a_pass,
    )
    status = execution.execute(plan, findings_expected=updating)
    for line in (line for one in untested.values() for line in one.lines()):
        print(printable(line))
    status = max([status, *(_report_search(part, recurred) for part in chosen)])
    if updating:
        for part in chosen:
            gates.rewrite(part.gates, part.tiers, args.widen_baseline)
        return status
    whole = not (args.filter or failures or settings.limits.changed())
    return max([status, *(_report_strays(part) for part in chosen if whole)])


def _is_updating(args: argparse.Namespace, settings: Settings) -> bool:
    """Also refuses flags that do not go together."""
    updating = bool(args.update_baseline or args.widen_baseline)
    if args.resume and (not args.results or args.artifact_dir):
        raise UsageError("--resume needs --results FILE, and cannot add to an --artifact_dir")
    if updating and args.max_failures:
        raise UsageError("a baseline must record every failure. Leave out --max_failures")
    if updating and settings.lower_only:
        raise UsageError("--lower_only would record every case as not run")
    if args.times and not args.shard:
        raise UsageError("--times balances shards, so it needs --shard")
    return updating


def _suites(args: argparse.Namespace, settings: Settings, failures: Failures | None) -> list[Suite]:
    known = flags.suites(settings)
    with flags.watching(settings):
        words = [*args.suites, *flags.take_positionals(args, known.is_one)]
        return known.named(words or (failures.suites if failures else []) or [DEFAULT_SUITE])


def _flows(
    args: argparse.Namespace, settings: Settings, suites: Sequence[Suite], failures: Failures | None
) -> list[Flow]:
    """The registered ones that are wanted. Files may bring others."""
    cases: list[NamedCase] = [case for suite in suites for case in suite.named_cases]
    if flags.names_flows(args):
        user_files.say_whose_flows_are_unused(cases)
    elif failures:
        names = [name for name in failures.flows if name != catalog.OF_FILES.name]
        return flags.flows(argparse.Namespace(flow=names, backend=[]), settings) if names else []
    elif all(map(catalog.brings_its_flow, cases)):
        return []
    must_run = any(suite.is_users for suite in suites)
    return flags.flows(args, settings, [suite.word for suite in suites], must_run)


def _check_reports(args: argparse.Namespace, case_files: Sequence[Path]) -> None:
    if not args.report:
        args.report = _DEFAULT_REPORT
        if not csv_report.is_ours(args.report):
            execution.check_unclaimed(args.report, "Name the CSV with --report")
    execution.check_writable(flags.reports(args), [*args.times, *case_files])


def _check_baselines(chosen: Sequence[Part], settings: Settings, updating: bool) -> None:
    for part in chosen:
        if updating:
            gates.check_updatable(part.suite.gated(part.flow), settings)
            continue
        gates.check_readable(settings)
        # More threads should change nothing, so they need no baseline of their own.
        for cpu in dict.fromkeys(replace(cpu, threads=1) for cpu in settings.cpus):
            gate = part.gates.get(cpu) or gates.gate(
                part.suite.name, part.suite.gated(part.flow), settings, cpu
            )
            if not settings.lower_only and (notice := gate.notice()):
                print(f"{notice} To record this environment, add --update_baseline.")
        models = [case.id for case in part.named_cases if case.whole_model or case.is_users]
        if lacking := next(iter(part.gates.values())).without_costs(models):
            print(
                f"The baseline on {part.flow.name} has no costs for "
                f"{counted(len(lacking), 'model')}, so growth would not be seen. "
                "To record them, add --update_baseline."
            )


def _untested(chosen: Sequence[Part]) -> dict[str, Untested]:
    """For each flow that is given more of the operators than their smoke tier."""
    return {
        part.flow.name: Untested(part.flow.name, set(part.searched.operators))
        for part in chosen
        if part.suite.name == DEFAULT_SUITE and any(c.tier > Tier.SMOKE for c in part.named_cases)
    }


def _workloads(
    chosen: Sequence[Part],
    settings: Settings,
    assessing: Callable[[Flow], Callable[[Result], None]],
    untested: Mapping[str, Untested],
) -> Iterator[Workload]:
    for flow in {part.flow.name: part.flow for part in chosen}.values():
        cases = [case for part in chosen if part.flow is flow for case in part.named_cases]
        if flow is catalog.OF_FILES:
            for case in cases:
                yield Workload(catalog.flow_of_file(case, settings), [case], assessing(flow))
        else:
            claimed = untested[flow.name].claimed if flow.name in untested else None
            yield Workload(flow, cases, assessing(flow), claimed)


def _report_search(part: Part, recurred: Mapping[Key, bool]) -> int:
    """A failure counts even if it does not recur. That of a case which was not run is only told."""
    name, findings = part.flow.name, list(part.searched.unrepeated)
    for case, error in part.searched.failed.items():
        if (name, case) not in recurred:
            if not any(gate.lists_a_failure(case) for gate in part.gates.values()):
                print(printable(f"NOT RUN  {case}  {name}  failed to lower in the search: {error}"))
        elif not recurred[name, case]:
            findings.append(f"{error}, with {case}")
    for finding in findings:
        print(printable(f"FAILED  {name}  in the search for other forms: {finding}"))
    return execution.FINDING if findings else execution.AS_EXPECTED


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
