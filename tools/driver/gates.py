"""Finds the baseline that a run's options ask for."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from etconform.harness import machine, options
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate
from etconform.harness.cpu import DEFAULT, Cpu
from etconform.harness.device import Device
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.processors import known
from etconform.harness.processors.known import PROCESSORS
from etconform.harness.processors.placing import placed
from etconform.harness.runtimes import Runtime
from etconform.harness.settings import Settings
from etconform.harness.tier import Tier
from etconform.tools.driver import catalog


def gate(
    suite: str, flow: Flow, settings: Settings, cpu: Cpu = DEFAULT, strict: bool = False
) -> Gate:
    """That of a run on this machine. It is `strict` with a folder of the user's own models."""
    executor = placed(flow, cpu, settings.runtime).executor
    versions = {"executorch": machine.version("executorch"), **flow.versions()}
    platform = (executor and executor.platform()) or PROCESSORS[cpu.processor].platform
    where = Device(platform, tuple(executor.features()) if executor else ())
    name = executor.name if executor else "none"
    return gate_of(suite, flow, settings, cpu, versions, where, name, strict)


def gate_of(
    suite: str,
    flow: Flow,
    settings: Settings,
    cpu: Cpu,
    versions: Mapping[str, str | None],
    device: Device,
    executor: str,
    strict: bool = False,
) -> Gate:
    # One thread, run three times, gives what it gives once.
    threads = (cpu.threads,) if cpu.threads > 1 else ()
    limits = settings.limits if suite == catalog.DRAWN_SUITE else Limits()
    is_another = cpu.runtime not in ("", versions.get("executorch"))
    runtime = (Runtime(cpu.runtime),) if is_another else ()
    settings = replace(settings, flow_options=flow.without_paths(settings.flow_options))
    environment = Environment(
        versions.get("executorch") or "unknown",
        device.platform,
        executor,
        seed=str(settings.seed),
        options=options.as_overlay(
            replace(settings, threads=threads, limits=limits, runtime=runtime)
        ),
        processor=cpu.processor,
    )
    packages = {name: version for name in flow.packages if (version := versions.get(name))}
    name, folders = f"{suite}.{flow.name}", _folders(flow, settings)
    like = known.like(device.platform, device.features)
    return Gate(
        name, folders, environment, flow.delegates, flow.is_outside, packages, like, strict=strict
    )


def order(cpu: Cpu) -> tuple[bool, bool]:
    """Others keep only their differences from the default's, so that is written first."""
    is_another = cpu.runtime not in ("", machine.version("executorch"))
    return is_another, replace(cpu, runtime="") != DEFAULT


def rewrite(gates: Mapping[Cpu, Gate], tiers: dict[str, Tier], widen: bool) -> None:
    for cpu in sorted(gates, key=order):
        print(f"Wrote {gates[cpu].rewrite(tiers, widen)}")
        for case in gates[cpu].unrecorded():
            print(f"  without {case}, which is broken")


def check_readable(settings: Settings) -> None:
    if settings.baseline_dir and not settings.baseline_dir.is_dir():
        raise UsageError(
            f"{settings.baseline_dir} is not a folder. --update_baseline would make it"
        )


def check_updatable(flow: Flow, settings: Settings) -> None:
    folder = _folders(flow, settings)[0]
    if not settings.baseline_dir and {"site-packages", "dist-packages"} & set(folder.parts):
        raise UsageError("these baselines are part of an installed package. Add --baseline_dir DIR")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write baselines in {folder}. Under Bazel, use `bazel run`")


def _folders(flow: Flow, settings: Settings) -> list[Path]:
    return [folder for folder in (settings.baseline_dir, flow.baselines) if folder]
