"""Finds the baseline that a run's options ask for."""

import os
from collections.abc import Mapping
from pathlib import Path

from etconform.harness import machine
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate
from etconform.harness.cpu import DEFAULT, Cpu
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import RunOptions
from etconform.harness.processors.known import PROCESSORS
from etconform.harness.processors.placing import placed
from etconform.harness.tier import Tier
from etconform.tools.driver import catalog


def gate(suite: str, flow: Flow, options: RunOptions, cpu: Cpu = DEFAULT) -> Gate:
    """That of a run on this machine."""
    executor = placed(flow, cpu).executor
    here = (
        {"executorch": machine.version("executorch"), **flow.versions()},
        PROCESSORS[cpu.processor].platform,
    )
    return gate_of(suite, flow, options, cpu, *here, executor.name if executor else "none")


def gate_of(
    suite: str,
    flow: Flow,
    options: RunOptions,
    cpu: Cpu,
    versions: Mapping[str, str | None],
    platform: str,
    executor: str,
) -> Gate:
    chosen: dict[str, object] = dict(options.flow_options)
    if suite == catalog.DRAWN_SUITE:
        chosen.update(options.limits.changed())
    if cpu.threads > 1:
        chosen["threads"] = cpu.threads
    if options.memory_check:
        chosen["memory_check"] = "true"
    if options.guard:
        chosen["guard"] = options.guard
    environment = Environment(
        versions.get("executorch") or "unknown",
        platform,
        executor,
        seed=str(options.seed),
        options=",".join(f"{key}={value}" for key, value in sorted(chosen.items())) or "none",
        processor=cpu.processor,
    )
    folders = _folders(flow, options)
    packages = {name: own for name in flow.packages if (own := versions.get(name))}
    name = f"{suite}.{flow.name}"
    return Gate(name, folders, environment, flow.delegates, flow.is_outside, packages)


def rewrite(gates: Mapping[Cpu, Gate], tiers: dict[str, Tier], widen: bool) -> None:
    # Others keep only their differences from the default's, so that comes first.
    for cpu in sorted(gates, key=lambda cpu: bool(str(cpu))):
        print(f"Wrote {gates[cpu].rewrite(tiers, widen)}")
        for case in gates[cpu].unrecorded():
            print(f"  without {case}, which is broken")


def check_readable(options: RunOptions) -> None:
    if options.baseline_dir and not options.baseline_dir.is_dir():
        raise UsageError(f"{options.baseline_dir} is not a folder. --update_baseline would make it")


def check_updatable(flow: Flow, options: RunOptions) -> None:
    folder = _folders(flow, options)[0]
    if not options.baseline_dir and {"site-packages", "dist-packages"} & set(folder.parts):
        raise UsageError("these baselines are part of an installed package. Add --baseline_dir DIR")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write baselines in {folder}. Under Bazel, use `bazel run`")


def _folders(flow: Flow, options: RunOptions) -> list[Path]:
    return [folder for folder in (options.baseline_dir, flow.baselines) if folder]
