"""Run suites, and gate on the baselines."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from etconform.harness import machine
from etconform.harness.baseline import Environment
from etconform.harness.case import Listing
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.gate import Gate
from etconform.harness.result import Result
from etconform.harness.tier import Tier
from etconform.tools import catalog, execution, flags

DEFAULT_SUITE = "operators"

# Gives the command that reruns one case on one flow, from a filter that selects it alone.
Rerun = Callable[[argparse.Namespace, str, str, str], str]


@dataclass(frozen=True)
class _Part:
    """One suite on one flow."""

    suite: str
    flow: Flow
    gate: Gate
    tiers: dict[str, Tier]
    listings: list[Listing]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_case_selection(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser, default_report="backend_test_report.csv")
    add = parser.add_argument
    add("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1")
    add("--update_baseline", action="store_true", help="rewrite the entries of the cases that ran")
    add("--widen_baseline", action="store_true",
        help="allow this run's outcomes as well as the recorded ones")  # fmt: skip
    add("--baseline_dir", type=Path, metavar="DIR",
        help="baselines that are read before the backend's own, and written instead")  # fmt: skip


def _as_command(args: argparse.Namespace, suite: str, flow: str, pattern: str) -> str:
    folder = [f"--baseline_dir={args.baseline_dir}"] if args.baseline_dir else []
    return execution.command(args, "run", suite, "-l", flow, "--tier=full", "-f", pattern, *folder)


def main(args: argparse.Namespace, rerun: Rerun = _as_command) -> int:
    args.suites += flags.take_positionals(args, catalog.suite_names().__contains__)
    flows = flags.flows(args)
    updating = args.update_baseline or args.widen_baseline
    execution.check_writable(args)
    if updating:
        for flow in flows:
            _check_updatable(_folders(flow, args)[0], chosen=bool(args.baseline_dir))
    elif args.baseline_dir and not args.baseline_dir.is_dir():
        raise UsageError(f"{args.baseline_dir} is not a folder. --update_baseline would make it")
    parts = _plan(flows, args)
    for part in parts:
        if not updating and (notice := part.gate.notice()):
            print(f"{notice} To record this environment, add --update_baseline.")

    def batch(flow: Flow, own: list[_Part]) -> execution.Batch:
        by_suite = {part.suite: part for part in own}

        def assess(result: Result) -> None:
            part = by_suite[result.case.partition("/")[0]]
            result.standing, result.baseline = part.gate.judge(result, part.tiers[result.case])
            result.rerun = rerun(args, part.suite, flow.name, f"^{_escaped(result.case)}$")
            if updating:
                part.gate.record(result)

        return execution.Batch(flow, [case for part in own for case in part.listings], assess)

    batches = [batch(flow, [part for part in parts if part.flow is flow]) for flow in flows]
    status = execution.execute([b for b in batches if b.listings], flags.settings(args), args)
    if updating:
        for part in parts:
            print(f"Wrote {part.gate.rewrite(part.tiers, widen=args.widen_baseline)}")
        return status if status == execution.WRONG_USE else execution.AS_EXPECTED
    return max([status, *(_report_strays(part) for part in parts if not args.filter)])


def _plan(flows: Sequence[Flow], args: argparse.Namespace) -> list[_Part]:
    suites = {name: catalog.listings(name) for name in args.suites or [DEFAULT_SUITE]}
    parts, anything = [], False
    for flow in flows:
        for suite, listings in suites.items():
            gate = Gate(
                f"{suite}.{flow.name}",
                _folders(flow, args),
                _environment(flow, args),
                flow.delegates,
            )
            chosen = flags.selected(listings, args, gate.tier)
            anything |= bool(chosen)
            if args.shard:
                chosen = chosen[args.shard[0] - 1 :: args.shard[1]]
            if chosen:
                parts.append(_Part(suite, flow, gate, {c.id: c.tier for c in listings}, chosen))
    if not anything:
        raise flags.nothing_selected([c for cases in suites.values() for c in cases], args.filter)
    return parts


def _folders(flow: Flow, args: argparse.Namespace) -> list[Path]:
    return [folder for folder in (args.baseline_dir, flow.baselines) if folder]


def _environment(flow: Flow, args: argparse.Namespace) -> Environment:
    return Environment(
        executorch=machine.version("executorch") or "unknown",
        platform=machine.platform_name(),
        executor=flow.executor.name if flow.executor else "none",
        seed=str(args.seed),
        options=",".join(f"{k}={v}" for k, v in sorted(dict(args.flow_option).items())) or "none",
    )


def _check_updatable(folder: Path, chosen: bool) -> None:
    if not chosen and {"site-packages", "dist-packages"} & set(folder.parts):
        raise UsageError("these baselines are part of an installed package. Add --baseline_dir DIR")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write baselines in {folder}. Under Bazel, use `bazel run`")


def _report_strays(part: _Part) -> int:
    """A case that was deleted or renamed takes its known failure out of sight."""
    strays = part.gate.strays(part.tiers)
    for case in strays:
        print(f"GONE  {case}  {part.flow.name}  is in the baseline, and not in the suite")
    return execution.FINDING if strays else execution.AS_EXPECTED


def _escaped(case_id: str) -> str:
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", case_id)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(found[1]), int(found[2])
