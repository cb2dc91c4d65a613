"""Run the programs that --artifact_dir stored, with no lowering."""

import argparse
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from etconform.harness.authoring.limits import Limits
from etconform.harness.baselines import gate
from etconform.harness.case import NamedCase
from etconform.harness.errors import unknown
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, RunOptions
from etconform.harness.result import Result
from etconform.harness.tier import TIERS
from etconform.tools.cli import flags, rerun
from etconform.tools.driver import catalog, execution, gates


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="DIR")
    add("-l", "--flow", nargs="+", action="extend", default=[], metavar="NAME",
        help="only these of its flows")  # fmt: skip
    add("--baseline_dir", type=Path, metavar="DIR",
        help="baselines that are read before the backend's own")  # fmt: skip
    flags.add_filter(parser)
    flags.add_plugins(parser)
    flags.add_reports(parser, default_report=None)
    flags.add_isolation(parser)
    flags.add_executor(parser)


def main(args: argparse.Namespace) -> int:
    from etconform.harness.bundle import index, replay

    stored = index.read(args.bundle.absolute())
    options = flags.options(args)
    gates.check_readable(options)
    execution.check_writable(flags.reports(args), [stored.folder / index.INDEX])
    # The baseline is the one for the run that made the bundle.
    made = replace(
        options,
        seed=stored.run["seed"],
        flow_options=stored.run["flow_options"],
        limits=Limits(**stored.run["limits"]),
    )
    by_flow: dict[str, dict[str, Result]] = {}
    for result in stored.results:
        by_flow.setdefault(result.flow, {})[result.case] = result
    for name in set(args.flow) - by_flow.keys():
        raise unknown("flow in this bundle", name, by_flow)
    registered, batches = catalog.Flows(args.plugin).by_name, []
    for name in dict.fromkeys(args.flow or by_flow):
        flow = replay.with_numpy_runtime(catalog.executing(registered.get(name, Flow(name)), made))
        named_cases = [
            NamedCase(r.base_name, _lowered_already, r.params) for r in by_flow[name].values()
        ]
        if chosen := [
            named_case for named_case in named_cases if flags.matches(named_case, args.filter)
        ]:
            serve = functools.partial(replay.serve, stored.folder, by_flow[name])
            batches.append(Batch(flow, chosen, _assessor(flow, args.bundle, options, made), serve))
    if not batches:
        raise flags.nothing_selected([], args.filter)
    return execution.execute(flags.plan(args, made, batches))


def _assessor(
    flow: Flow, bundle: Path, options: RunOptions, made: RunOptions
) -> Callable[[Result], None]:
    """Holds a suite's case to its baseline, as `run` does, and any other as `check` does."""

    @functools.cache
    def gate_of(suite: str) -> gate.Gate:
        found = gates.gate(suite, flow, made)
        if notice := found.notice():
            print(notice)
        return found

    def assess(result: Result) -> None:
        if result.tier in TIERS:
            suite = result.case.partition("/")[0]
            result.standing, result.baseline = gate_of(suite).judge(result, TIERS[result.tier])
        else:
            result.standing = gate.without_baseline(result, strict=True)
        words = [rerun.positional(bundle), "-f", flags.exactly(result.case), "-l", flow.name]
        result.rerun = rerun.command(options, "replay", *words)

    return assess


def _lowered_already() -> NoReturn:
    raise AssertionError("a stored case is never built")
