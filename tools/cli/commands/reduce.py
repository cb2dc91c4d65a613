"""Shrink a failing case to a small file that runs by itself."""

import argparse
import contextlib
import functools
import time
from pathlib import Path
from typing import TYPE_CHECKING

from etconform.harness import units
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


_DEFAULT_OUTPUT = "repro.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_case.add_arguments(parser)
    flags.add_processors(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="OUT.py",
        help=f"default: {_DEFAULT_OUTPUT}, unless that exists")  # fmt: skip
    add("--minutes", type=parsing.minutes, default=5.0,
        help="stop shrinking after this long (default: %(default)g)")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    output = one_case.output(args.output, _DEFAULT_OUTPUT)
    if output.suffix != ".py":
        raise UsageError(f"cannot write {output}: a case file's name ends in .py")
    one_case.check_beside(output.with_suffix(".pt"), output)
    named_case, flow, settings = one_case.chosen(args, [output])
    if settings.cpus[1:]:
        raise UsageError("reduce takes one processor, one runtime, and one count of threads")
    print(f"Running {printable(named_case.id)} with seed {settings.seed}.", flush=True)
    theirs, named_case = one_case.judge_program(named_case, flow, settings)
    if theirs and not theirs.result.failed:
        raise UsageError(f"nothing to shrink: {args.pte} does not fail")
    work = functools.partial(_work, named_case.for_experiments(), settings, 60 * args.minutes)
    with contextlib.closing(runner.supervise(work, flow, settings)) as messages:
        return _follow(messages, output)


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
    operators = units.counted(progress.operators, "operator")
    return f"{operators}, {progress.elements} elements, after {progress.tried} tries"
