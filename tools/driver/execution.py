"""Runs batches of cases, feeds the reports, and works out the exit status."""

import argparse
import contextlib
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import GateStatus, Result
from etconform.harness.running import runner
from etconform.harness.running.runner import FlowSource
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import ConsoleReport
from etconform.reporting.formats.junit import JunitReport
from etconform.reporting.report import Report
from etconform.reporting.results.csv_report import CsvReport
from etconform.reporting.results.jsonl import JsonLinesReport
from etconform.tools.cli.flags import limits
from etconform.tools.driver import stored

AS_EXPECTED, FINDING, WRONG_USE = 0, 1, 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Batch:
    """`assess` fills in a result's standing and the command that reruns it."""

    flow: FlowSource
    named_cases: Sequence[NamedCase]
    assess: Callable[[Result], None]
    serve: runner.Serve | None = None


class Stopped(BaseException):
    """The run was told to stop, by this signal."""

    def __init__(self, number: int) -> None:
        self.number = number


def stop_on_signals() -> None:
    def stop(number: int, _: object) -> None:
        # A second Ctrl-C must not cut the clean-up short.
        for other in _STOP_SIGNALS:
            signal.signal(other, signal.SIG_IGN)
        raise Stopped(number)

    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def check_writable(args: argparse.Namespace, inputs: Sequence[Path] = ()) -> None:
    """Finds a bad report path before the run, and before any other report is overwritten."""
    check_paths([path for path in (args.report, args.results, args.junit) if path], inputs)


def check_paths(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if path.resolve() in taken and not path.is_char_device():
            raise UsageError(f"cannot write {path}: this command uses it for something else")
        taken.add(path.resolve())
        existed = os.path.lexists(path)
        try:
            path.open("a").close()
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        if not existed:
            path.unlink()


def execute(
    batches: Sequence[Batch], settings: Settings, args: argparse.Namespace, plan: str | None = None
) -> int:
    """The exit status. Reports are whole and closed however it ends.

    `plan` is the same for all the shards of one run, and for no other run.
    """
    planned = sum(len(batch.named_cases) for batch in batches)
    header = stored.describe_run(args, settings, planned, plan)
    kept: list[Result] = []
    if vars(args).get("resume"):
        batches, kept = _resumed(batches, stored.resumable(args.results, header))
    resuming = f" {len(kept)} of them are done already." if kept else ""
    cases = "1 case" if planned == 1 else f"{planned} cases"
    print(
        f"Running {cases} with seed {settings.seed}, {settings.jobs} at a time.{resuming}",
        flush=True,
    )
    status, done = max(map(status_of, kept), default=AS_EXPECTED), len(kept)
    reports: list[Report] = []
    try:
        with _signals_held():
            reports += _reports(args, settings, header, kept)
        for batch in batches:
            results = runner.run(batch.named_cases, batch.flow, settings, batch.serve)
            with contextlib.closing(results):
                for result in results:
                    batch.assess(result)
                    with _signals_held():
                        for report in reports:
                            report.add(result)
                        done += 1
                    status = max(status, status_of(result))
    finally:
        with _signals_held():
            for report in reports:
                report.close(planned - done)
    return status


def _resumed(
    batches: Sequence[Batch], earlier: Mapping[tuple[str, str], Result]
) -> tuple[list[Batch], list[Result]]:
    """What is left to run, and the results that are kept, held to today's baselines."""
    left, kept = [], []
    for batch in batches:
        assert isinstance(batch.flow, Flow)
        waiting = []
        for named_case in batch.named_cases:
            if result := earlier.get((batch.flow.name, named_case.id)):
                batch.assess(result)
                kept.append(result)
            else:
                waiting.append(named_case)
        if waiting:
            left.append(replace(batch, named_cases=waiting))
    return left, kept


def status_of(result: Result) -> int:
    if result.standing == GateStatus.BROKEN:
        return WRONG_USE
    return FINDING if result.standing is None or result.standing.gates else AS_EXPECTED


def rerun_flags(args: argparse.Namespace) -> list[str]:
    """The flags of this run that can change a case's result."""
    flags = [f"--seed={args.seed}"] if args.seed else []
    flags += [f"--flow_option={key}={value}" for key, value in args.flow_option]
    flags += [f"--{name}={value}" for name, value in limits(args).changed().items()]
    if args.timeout:
        flags.append(f"--timeout={args.timeout:g}")
    if args.memory_limit:
        flags.append(f"--memory_limit={args.memory_limit:g}")
    if vars(args).get("executor_command"):
        flags.append(f"--executor_command={shlex.join(args.executor_command)}")
    if vars(args).get("executor") == "cpp":
        flags.append("--executor=cpp")
    return [*flags, "--stock"] if args.stock else flags


def command(args: argparse.Namespace, *words: str, program: str = "etconform") -> str:
    plugins = [f"--plugin={path}" for path in args.plugin]
    return f"{program} {shlex.join([*words, *plugins, *rerun_flags(args)])}"


def _reports(
    args: argparse.Namespace, settings: Settings, header: dict[str, Any], kept: Sequence[Result]
) -> Iterator[Report]:
    if settings.artifact_dir:
        from etconform.harness.bundle import index

        run = {"bundle": index.FORMAT, **header}
        yield JsonLinesReport(index.start(settings.artifact_dir), run)
    if args.results:
        yield JsonLinesReport(args.results, header, kept)
    files = ((CsvReport, args.report), (JunitReport, args.junit))
    console = ConsoleReport(sys.stdout, header["planned"])
    for report in (*(kind(path) for kind, path in files if path), console):
        for result in kept:
            report.add(result)
        yield report


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
