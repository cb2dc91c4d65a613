"""Run the programs that --artifact_dir stored, with no lowering."""

import argparse
import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from etconform.harness.baselines import gate
from etconform.harness.case import StoredCase
from etconform.harness.cpu import Cpu
from etconform.harness.errors import UsageError, unknown
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.plan import Batch, RunOptions
from etconform.harness.result import PYTHON_RUNTIME, Result
from etconform.harness.tier import TIERS
from etconform.reporting.report import printable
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
    flags.add_processors(parser)


def main(args: argparse.Namespace) -> int:
    from etconform.harness.bundle import index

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
        by_flow.setdefault(result.flow, {}).setdefault(result.case, result)
    for name in set(args.flow) - by_flow.keys():
        raise unknown("flow in this bundle", name, by_flow)
    registered, batches = catalog.Flows(args.plugin).by_name, []
    for name in dict.fromkeys(args.flow or by_flow):
        flow = _flow(name, registered, by_flow[name].values(), made)
        cases = (StoredCase(stored.folder, result) for result in by_flow[name].values())
        if chosen := [case for case in cases if flags.matches(case, args.filter)]:
            batches.append(_batch(flow, chosen, args.bundle, options, made))
    if not batches:
        raise flags.nothing_selected([], args.filter)
    return execution.execute(flags.plan(args, made, batches))


def _flow(
    name: str, registered: Mapping[str, Flow], before: Iterable[Result], made: RunOptions
) -> Flow:
    from etconform.harness.sources.stored import replaying

    if flow := registered.get(name):
        return replaying(catalog.executing(flow.with_options(made.flow_options), made))
    # On another runtime than its own, a failure would seem to be fixed.
    own = {result.executor for result in before} - {None, PYTHON_RUNTIME, "cpp", "command"}
    if own and not made.executor:
        raise UsageError(
            f"the flow {name} is not known here, and it ran on {', '.join(map(str, own))}. "
            "Add its --plugin, or an --executor_command"
        )
    if not made.executor:
        print(
            printable(f"The flow {name} is not known here, so it runs on ExecuTorch's own runtime.")
        )
    return replaying(catalog.executing(Flow(name), made))


def _batch(
    flow: Flow, cases: Iterable[StoredCase], bundle: Path, options: RunOptions, made: RunOptions
) -> Batch:
    """Holds a suite's case to its baseline, as `run` does, and any other as `check` does."""

    @functools.cache
    def gate_of(suite: str, cpu: Cpu) -> gate.Gate:
        found = gates.gate(suite, flow, made, cpu)
        if cpu.threads == 1 and (notice := found.notice()):
            print(notice)
        return found

    def assess(result: Result) -> None:
        if result.tier in TIERS:
            own = gate_of(result.case.partition("/")[0], result.cpu)
            result.standing, result.baseline = own.judge(result, TIERS[result.tier])
        else:
            result.standing = gate.without_baseline(result, strict=True)
        words = [rerun.positional(bundle), "-f", flags.exactly(result.case), "-l", flow.name]
        result.rerun = rerun.command(options.of(result), "replay", *words)

    def retried(case: StoredCase) -> StoredCase:
        suite, tier = case.id.partition("/")[0], TIERS.get(case.before.tier or "")
        if tier is None:
            return case
        new = [cpu for cpu in made.cpus if gate_of(suite, cpu).would_be_new(case.id, tier)]
        return replace(case, retried_on=new)

    return Batch(flow, list(map(retried, cases)), assess)
