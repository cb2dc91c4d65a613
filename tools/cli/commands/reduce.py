"""Shrink a failing case to a small file that runs by itself."""

import argparse
import contextlib
import functools
import time
from pathlib import Path
from typing import TYPE_CHECKING

from etconform.harness.case import NamedCase
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.flow import Flow
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send
from etconform.reporting.formats.console import describe
from etconform.reporting.report import printable
from etconform.tools.cli import flags, one_case, parsing
from etconform.tools.driver import execution

if TYPE_CHECKING:
    from etconform.harness.reducer.case_source import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_case.add_arguments(parser)
    flags.add_processors(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("repro.py"), metavar="OUT.py",
        help="default: %(default)s")  # fmt: skip
    add("--minutes", type=parsing.minutes, default=5.0,
        help="stop shrinking after this long (default: %(default)g)")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    if args.output.suffix != ".py":
        raise UsageError(f"cannot write {args.output}: a case file's name ends in .py")
    named_case, flow = one_case.chosen(args, [args.output])
    settings, seconds = flags.settings(args, flags.options(args), [named_case]), 60 * args.minutes
    if settings.cpus[1:]:
        raise UsageError("reduce takes one processor, and one count of threads")
    print(f"Running {printable(named_case.id)} with seed {settings.seed}.", flush=True)
    own, settings = one_case.judge_program(named_case, flow, settings)
    if own and not own.result.failed:
        raise UsageError(f"nothing to shrink: {args.pte} does not fail")
    work = functools.partial(_work, named_case, settings, seconds)
    with contextlib.closing(runner.supervise(work, flow, settings)) as messages:
        return _follow(messages, args.output)


def _work(
    named_case: NamedCase, settings: Settings, seconds: float, flow: Flow, send: Send
) -> None:
    from etconform.harness.reducer import job

    job.reduce(named_case, flow, settings, seconds, send)


def _follow(messages: runner.Messages, output: Path) -> int:
    """Each improvement is written at once, so that an interrupted search leaves its best."""
    started = time.monotonic()
    best: Progress | None = None
    try:
        for message in messages:
            if isinstance(message, Result):
                print(describe(message), flush=True)
                if message.internal_error:
                    raise InternalError(message.internal_error)
            elif isinstance(message, UsageError):
                raise message
            else:
                best = message
                message.report.save(output)
                print(f"[{time.monotonic() - started:4.0f} s] {_size(message)}", flush=True)
    except runner.Lost as lost:
        if not best:
            raise
        print(f"The search ended early: {lost}")
    assert best
    beside = f" and {output.with_suffix('.pt')}" if best.report.data else ""
    print(f"Wrote {output}{beside}: {_size(best)}.")
    if best.out_of_time:
        print("The time ran out. To go on, reduce that file.")
    return execution.AS_EXPECTED


def _size(progress: "Progress") -> str:
    operators = f"{progress.operators} operator{'s' * (progress.operators != 1)}"
    return f"{operators}, {progress.elements} elements, after {progress.tried} tries"
