"""Update baselines from results files, with nothing run again. Exits 1 if results are missing."""

import argparse
import functools
from pathlib import Path

from etconform.harness.baselines.gate import Gate
from etconform.harness.cpu import NATIVE
from etconform.harness.device import Device
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.processors.known import PROCESSORS
from etconform.harness.result import Result
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.reporting.report import printable
from etconform.reporting.results import merging
from etconform.reporting.results.runs import Run
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution, gates, nearby, stored
from etconform.tools.driver.suites import Suite, Suites


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="RESULTS",
        help="files that --results wrote, and any folder of case files that they ran")  # fmt: skip
    add("--widen_baseline", action="store_true",
        help="allow these outcomes as well as the recorded ones")  # fmt: skip
    flags.add(parser, "baseline_dir", "plugins")


def main(args: argparse.Namespace) -> int:
    runs = [stored.read(path, slim=True) for path in args.files if not path.is_dir()]
    folders = [str(path.absolute()) for path in args.files if path.is_dir()]
    registered = catalog.Flows(args.plugins)

    @functools.cache
    def suite_of(name: str, limits: Limits) -> Suite:
        known = Suites(args.plugins, limits)
        of_folders = {suite.name: suite for suite in known.named(folders)}
        if name not in (*of_folders, *known.names):
            raise UsageError(f"no suite is called {name!r}. Add its --plugin, or name its folder")
        return of_folders.get(name) or known.named([name])[0]

    # Nothing is written until all of it has been found right.
    updates = []
    for (name, flow_name, *_), (run, results) in _by_baseline(runs, registered).items():
        settings = flags.settings(args, **stored.options_of(run.header))
        if settings.lower_only:
            raise UsageError(f"{run.source} was made with --lower_only. Run again without it")
        suite = suite_of(name, settings.limits)
        if flow_name == catalog.OF_FILES.name and suite.is_users:
            flow = suite.gated(catalog.OF_FILES)
        else:
            flow = registered.named([results[0].flow], [])[0]
            flow = suite.gated(flow.with_options(flow.without_paths(settings.flow_options)))
        gates.check_updatable(flow, settings)
        gate = _gate(name, flow, settings, run, results)
        cases = [case for case in suite.named_cases if flow.tries(case.id)]
        cases += nearby.named([*gate.listed, *(result.case for result in results)], cases)
        tiers: dict[str, Tier] = {case.id: case.tier for case in cases}
        # Of two results for one case, the worse stands.
        for result in sorted(results, key=merging.badness):
            if result.case not in tiers:
                raise UsageError(f"{run.source} has {result.case}, which the suite here lacks")
            gate.record(result)
        updates.append((results[0].cpu, gate, tiers))
    for cpu, gate, tiers in sorted(updates, key=lambda update: gates.order(update[0])):
        gates.rewrite({cpu: gate}, tiers, args.widen_baseline)
    gaps = merging.merge(runs).gaps
    for gap in gaps:
        print(printable(f"{gap} The cases that it lacks keep their entries."))
    return execution.FINDING if gaps else execution.AS_EXPECTED


def _by_baseline(
    runs: list[Run], registered: catalog.Flows
) -> dict[tuple[str, ...], tuple[Run, list[Result]]]:
    if not runs:
        raise UsageError("name at least one results file")
    found: dict[tuple[str, ...], tuple[Run, list[Result]]] = {}
    for run in runs:
        if not run.header:
            raise UsageError(f"{run.source} is a CSV. Give the file that --results wrote")
        environment = tuple(run.environment.values())
        for result in run.results:
            if "/" not in result.case:
                raise UsageError(f"{run.source} has {result.case}, which is no case of a suite")
            flow = result.flow if result.flow in registered.by_name else catalog.OF_FILES.name
            key = result.case.partition("/")[0], flow, str(result.cpu), *environment
            found.setdefault(key, (run, []))[1].append(result)
    return found


def _gate(suite: str, flow: Flow, settings: Settings, run: Run, results: list[Result]) -> Gate:
    """That of the machine which made the results."""
    cpu, header = results[0].cpu, run.header
    if cpu.processor not in PROCESSORS:
        raise UsageError(f"{run.source} has the processor {cpu.processor}, which is unknown here")
    is_native = cpu.processor == NATIVE
    platform = str(header.get("platform")) if is_native else PROCESSORS[cpu.processor].platform
    # A case that made no program ran nowhere.
    ran = next((result for result in results if result.platform), None)
    device = Device(str(ran.platform), tuple(ran.features)) if ran else Device(platform)
    usual = (flow.executor.name if flow.executor else "none") if is_native else "cpp"
    versions = header.get("versions", {})
    executor = header.get("executor") or usual
    return gates.gate_of(suite, flow, settings, cpu, versions, device, executor)
