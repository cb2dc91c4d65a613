"""Run the programs that --artifact_dir stored, with no lowering."""

import argparse
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import options
from etconform.harness.baselines import gate
from etconform.harness.case import StoredCase
from etconform.harness.cpu import Cpu
from etconform.harness.errors import UsageError, unknown
from etconform.harness.flow import Flow
from etconform.harness.options import Affects
from etconform.harness.plan import Workload
from etconform.harness.result import PYTHON_RUNTIME, Result
from etconform.harness.settings import Settings
from etconform.harness.tier import TIERS
from etconform.reporting.report import printable
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution, gates, rerun, stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", type=Path, metavar="DIR")
    add("-l", "--flow", nargs="+", action="extend", default=[], metavar="NAME",
        help="only these of its flows")  # fmt: skip
    flags.add_filter(parser)
    flags.add(parser, "baseline_dir", "plugins", "flow_options")
    flags.add_reports(parser)
    flags.add_isolation(parser)
    flags.add_processors(parser)


def main(args: argparse.Namespace) -> int:
    from etconform.harness.bundle import artifact, index

    bundle, asked = index.read(args.bundle.absolute()), flags.settings(args)
    gates.check_readable(asked)
    execution.check_writable(flags.reports(args), [bundle.folder / index.INDEX])
    # The programs, and so their baseline, are those of the run that made the bundle.
    table, then = options.declared(Settings), stored.options_of(bundle.run)
    lowering = {name: v for name, v in then.items() if table[name].affects == Affects.LOWERING}
    # Whether its segments are judged is for this run to say.
    made = replace(flags.settings(args, **lowering), segments=asked.segments)
    made = replace(made, min_top1=then.get("min_top1"), flow_options=then.get("flow_options", {}))
    made = replace(
        made, runtime_options={**then.get("runtime_options", {}), **asked.runtime_options}
    )
    by_flow: dict[str, dict[str, Result]] = {}
    for result in bundle.results:
        by_flow.setdefault(result.flow, {}).setdefault(result.case, result)
    for name in set(args.flow) - by_flow.keys():
        raise unknown("flow in this bundle", name, by_flow)
    registered, workloads = catalog.Flows(asked.plugins).by_name, []
    for name in dict.fromkeys(args.flow or by_flow):
        flow = _flow(name, registered, by_flow[name].values(), made, asked.flow_options)
        cases = (
            StoredCase(
                result, artifact.folder_of(bundle.folder, result) if result.artifact else None
            )
            for result in by_flow[name].values()
        )
        if chosen := [case for case in cases if flags.matches(case, args.filter)]:
            gated = replace(made, flow_options={**made.flow_options, **asked.flow_options})
            workloads.append(_workload(flow, chosen, args.bundle, asked, gated))
    if not workloads:
        raise flags.nothing_selected([], args.filter)
    return execution.execute(flags.plan(args, made, workloads))


def _flow(
    name: str,
    registered: Mapping[str, Flow],
    before: Iterable[Result],
    made: Settings,
    files: Mapping[str, str],
) -> Flow:
    from etconform.harness.sources.stored import replaying

    if flow := registered.get(name):
        again = flow.options_again(made.flow_options, files, not made.executor_command)
        return replaying(catalog.executing(flow.with_options(again), made))
    # On another runtime than its own, a failure would seem to be fixed.
    executors = {result.executor for result in before} - {None, PYTHON_RUNTIME, "cpp", "command"}
    if executors and not made.executor_name:
        raise UsageError(
            f"the flow {name} is not known here, and it ran on {', '.join(map(str, executors))}. "
            "Add its --plugin, or an --executor_command"
        )
    if not made.executor_name:
        print(
            printable(f"The flow {name} is not known here, so it runs on ExecuTorch's own runtime.")
        )
    flow = catalog.Flows(made.plugins).with_every_catalogue(Flow(name))
    return replaying(catalog.executing(flow, made))


def _workload(
    flow: Flow, cases: Sequence[StoredCase], bundle: Path, asked: Settings, made: Settings
) -> Workload:
    """Holds a suite's case to its baseline, as `run` does, and any other as `check` does."""

    suites = catalog.suite_names()

    def gate_for(before: Result, cpu: Cpu) -> gate.Gate:
        suite = before.case.partition("/")[0]
        # Bundles before format 5 do not say whose a model is.
        return gate_of(suite, cpu, before.is_users or bool(before.model and suite not in suites))

    @functools.cache
    def gate_of(suite: str, cpu: Cpu, is_users: bool) -> gate.Gate:
        # A folder may have the name of one of our suites.
        gated = replace(flow, baselines=None) if is_users else flow
        found = gates.gate(suite, gated, made, cpu, strict=is_users)
        if cpu.threads == 1 and (notice := found.notice()):
            print(notice)
        return found

    def assess(result: Result) -> None:
        if result.tier in TIERS:
            of_suite = gate_for(result, result.cpu)
            result.standing, result.baseline = of_suite.judge(result, TIERS[result.tier])
        else:
            result.standing = gate.without_baseline(result, strict=True)
        words = [rerun.positional(bundle), "-f", rerun.exactly(result.case), "-l", flow.name]
        result.rerun = rerun.command(rerun.settings_of(result, asked), "replay", *words)

    def retried(case: StoredCase) -> StoredCase:
        if (tier := TIERS.get(case.before.tier or "")) is None:
            return case
        new = [cpu for cpu in made.cpus if gate_for(case.before, cpu).would_be_new(case.id, tier)]
        return replace(case, retried_on=new)

    return Workload(flow, list(map(retried, cases)), assess)
