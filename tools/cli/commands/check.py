"""Judge case files or saved programs. It exits 0 only if each ran, and was right."""

import argparse
import functools
from collections.abc import Mapping
from pathlib import Path

from etconform.harness import options
from etconform.harness.baselines import gate
from etconform.harness.case import Given, NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Workload
from etconform.harness.result import Result
from etconform.tools.cli import failed, flags, user_files
from etconform.tools.driver import catalog, execution, rerun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.py|FILE.pt2")
    flags.add_filter(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser)
    flags.add_quality(parser)
    parser.add_argument("--html", dest="choices_page", type=Path, metavar="OUT.html",
                        help="the table, with plots")  # fmt: skip
    flags.add(parser, of=Given)


def main(args: argparse.Namespace) -> int:
    args.files += flags.take_positionals(args, user_files.is_model) + user_files.take_models(args)
    settings, given = flags.settings(args), options.read(Given, vars(args))
    if given.pte and settings.lower_only:
        raise UsageError("--pte is lowered already, so --lower_only would do nothing")
    if given.pte and not args.files:
        raise user_files.lacks_its_model(given.pte)
    paths = _paths(args.files)
    cases = _selected(paths, given, args)
    if failures := failed.read(args, settings):
        if absent := {case.id for case in cases} - {r.case for r in failures.run.results}:
            raise UsageError(f"{args.failed} has no result of {', '.join(sorted(absent))}")
        if not failures.keys:
            return failed.none(failures)
        cases = [case for case in cases if case.id in {name for _, name in failures.keys}]
    settings, named = failed.with_company(failures, settings), flags.names_flows(args)
    if named:
        user_files.say_whose_flows_are_unused(cases)
    with_flow = [] if named else list(filter(catalog.brings_its_flow, cases))
    without_flow, flows = [case for case in cases if case not in with_flow], list[Flow]()
    of_program = without_flow if given.pte and not named else []
    if without_flow and not of_program:
        flows = flags.flows(args, settings, must_run=True)
    if given.pte and len(with_flow) + len(of_program) + len(without_flow) * len(flows) != 1:
        raise UsageError("--pte judges one program: name one case file and at most one flow")
    execution.check_writable(flags.reports(args), [*paths.values(), *user_files.readable(given)])

    def assess(flow: list[str], result: Result) -> None:
        result.standing = gate.without_baseline(result, strict=True)
        user_files.advise(result, settings)
        files = [rerun.positional(paths[case]) for case in (*result.company, result.case)]
        again = rerun.settings_of(result, settings)
        result.rerun = rerun.command(again, "check", *files, *flow, *options.as_flags(given))
        if named or with_flow or not given.pte:
            result.shrink = rerun.shrink(result, settings, *files, *flow, *options.as_flags(given))

    workloads = [
        Workload(
            flow,
            [
                case
                for case in without_flow
                if not failures or (flow.name, case.id) in failures.keys
            ],
            functools.partial(assess, ["-l", flow.name]),
        )
        for flow in flows
    ] + [
        Workload(catalog.flow_of_file(case, settings), [case], functools.partial(assess, []))
        for case in with_flow
    ]
    if given.pte and of_program:
        flow_of_program = catalog.flow_of_program(given.pte, settings)
        workloads.append(Workload(flow_of_program, of_program, functools.partial(assess, [])))
    plan = flags.plan(args, settings, workloads)
    if not plan.workloads:
        raise UsageError(f"none of these files failed on these flows in {args.failed}")
    return execution.execute(plan)


def _paths(files: list[str]) -> dict[str, Path]:
    """By case id."""
    if not files:
        raise UsageError("name at least one case file")
    paths: dict[str, Path] = {}
    for path in map(Path, files):
        if (first := paths.setdefault(path.stem, path)).resolve() != path.resolve():
            raise UsageError(f"{first} and {path} would share the case id {path.stem!r}")
    return paths


def _selected(paths: Mapping[str, Path], given: Given, args: argparse.Namespace) -> list[NamedCase]:
    cases = [user_files.named_case(path, given) for path in paths.values()]
    if not (chosen := [case for case in cases if flags.matches(case, args.filter)]):
        raise flags.nothing_selected(cases, args.filter)
    return chosen
