"""The `etconform` command."""

import argparse
import contextlib
import gc
import io
import os
import signal
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

import etconform
from etconform.harness import machine
from etconform.harness.errors import InternalError, UsageError
from etconform.reporting.report import printable
from etconform.tools.cli.commands import (
    baseline,
    check,
    compare,
    coverage,
    diff,
    fix,
    flows,
    fuzz,
    list_cases,
    llm,
    processors,
    profile,
    reduce,
    replay,
    report,
    run,
    triage,
)
from etconform.tools.driver import catalog, execution, heartbeat, signals

# By task: each command's module, and an example of its arguments.
_TASKS = {
    "Check a model": {
        "check": (check, "my_model.py -l xnnpack"),
        "llm": (llm, "HuggingFaceTB/SmolLM2-135M -l xnnpack_8da4w"),
        "fix": (fix, "my_model.py -l xnnpack -o model.pte"),
        "profile": (profile, "my_model.py -l xnnpack"),
    },
    "Test a backend": {
        "run": (run, "-l xnnpack --tier smoke --results results.jsonl"),
        "fuzz": (fuzz, "-l xnnpack --minutes 10"),
        "replay": (replay, "bundle"),
        "baseline": (baseline, "results.jsonl"),
    },
    "Understand a failure": {
        "compare": (compare, "my_model.py -l xnnpack"),
        "reduce": (reduce, "my_model.py -l xnnpack -o repro.py"),
        "triage": (triage, "results.jsonl -o bugs"),
    },
    "Read results": {
        "report": (report, "results.jsonl --html report.html"),
        "diff": (diff, "old.jsonl new.jsonl"),
        "coverage": (coverage, "results.jsonl"),
    },
    "See what there is": {
        "list": (list_cases, "operators -f conv2d"),
        "flows": (flows, ""),
        "processors": (processors, ""),
    },
}
COMMANDS = {name: module for task in _TASKS.values() for name, (module, _) in task.items()}
EXAMPLES = {
    name: f"etconform {name} {arguments}".strip()
    for task in _TASKS.values()
    for name, (_, arguments) in task.items()
}
_WIDTH = 79


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="etconform",
        usage="etconform COMMAND ...",
        description="\n".join([textwrap.fill(str(etconform.__doc__), _WIDTH), *_overview()]),
        epilog="Exit status: 0 all as expected, 1 a finding, 2 wrong use, 3 a bug in etconform.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=etconform.__version__)
    commands = top.add_subparsers(
        prog="etconform", required=True, metavar="COMMAND", help=argparse.SUPPRESS
    )
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name,
            description=f"{textwrap.fill(str(module.__doc__), _WIDTH)}\n\n  $ {EXAMPLES[name]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return top


def _overview() -> Iterator[str]:
    indent = " " * 14
    for title, task in _TASKS.items():
        yield f"\n{title}:"
        for name, (module, _) in task.items():
            yield from textwrap.wrap(
                f"  {name:12}{module.__doc__}", _WIDTH, subsequent_indent=indent
            )
            yield f"{indent}$ {EXAMPLES[name]}"


def main(argv: Sequence[str] | None = None) -> NoReturn:
    args = parser().parse_args(argv)
    exit_with(lambda: args.main(args))


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Runs a command as the whole of this process."""
    # `bazel run` starts in the runfiles, and relative paths are the user's.
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names and errors may hold characters that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    machine.use_one_thread()
    signals.stop_on_signals()
    heartbeat.start()
    # Collecting while torch is imported takes a fifth of the time, and frees nothing.
    gc.set_threshold(1_000_000)
    try:
        status = command()
        sys.stdout.flush()
    except signals.Stopped as stop:
        status = 128 + stop.number
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except Exception as error:
        status = _explain(error)
    # Everything is written and closed, and taking torch apart would cost a second.
    os._exit(status)


def _explain(error: Exception) -> int:
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    message = str(error)
    if not isinstance(error, UsageError | OSError):
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        theirs = [f for f in frames if catalog.is_plugin(f.f_globals.get("__name__", ""))]
        if not theirs:
            told = isinstance(error, InternalError)
            execution.ask_for_report(message if told else traceback.format_exc())
            return execution.INTERNAL_ERROR
        place = f"{theirs[-1].f_code.co_filename}:{theirs[-1].f_lineno}"
        message = f"the plugin failed at {place}: {type(error).__name__}: {error}"
    print(f"etconform: {printable(message)}", file=sys.stderr, flush=True)
    return execution.WRONG_USE


if __name__ == "__main__":
    main()
