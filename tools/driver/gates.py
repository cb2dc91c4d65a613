"""Finds the baseline that a command's flags ask for."""

import argparse
import os
from pathlib import Path

from etconform.harness import machine
from etconform.harness.baselines.baseline import Environment
from etconform.harness.baselines.gate import Gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.tools.cli import flags
from etconform.tools.driver import catalog


def gate(suite: str, flow: Flow, args: argparse.Namespace) -> Gate:
    options: dict[str, object] = dict(args.flow_option)
    if suite == catalog.DRAWN_SUITE:
        options.update(flags.limits(args).changed())
    environment = Environment(
        executorch=machine.version("executorch") or "unknown",
        platform=machine.platform_name(),
        executor=flow.executor.name if flow.executor else "none",
        seed=str(args.seed),
        options=",".join(f"{key}={value}" for key, value in sorted(options.items())) or "none",
    )
    return Gate(f"{suite}.{flow.name}", _folders(flow, args), environment, flow.delegates)


def check_readable(args: argparse.Namespace) -> None:
    if args.baseline_dir and not args.baseline_dir.is_dir():
        raise UsageError(f"{args.baseline_dir} is not a folder. --update_baseline would make it")


def check_updatable(flow: Flow, args: argparse.Namespace) -> None:
    folder = _folders(flow, args)[0]
    if not args.baseline_dir and {"site-packages", "dist-packages"} & set(folder.parts):
        raise UsageError("these baselines are part of an installed package. Add --baseline_dir DIR")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write baselines in {folder}. Under Bazel, use `bazel run`")


def _folders(flow: Flow, args: argparse.Namespace) -> list[Path]:
    return [folder for folder in (args.baseline_dir, flow.baselines) if folder]
