"""The `etconform` command."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

import etconform
from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.reporting.report import printable
from etconform.tools.cli.commands import (
    check,
    compare,
    diff,
    flows,
    fuzz,
    list_cases,
    reduce,
    replay,
    report,
    run,
)
from etconform.tools.driver import execution

_COMMANDS = {
    "run": run,
    "check": check,
    "list": list_cases,
    "flows": flows,
    "reduce": reduce,
    "fuzz": fuzz,
    "compare": compare,
    "replay": replay,
    "report": report,
    "diff": diff,
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="etconform",
        description=etconform.__doc__,
        epilog="Exit status: 0 all as expected, 1 a finding, 2 wrong use.",
    )
    top.add_argument("--version", action="version", version=etconform.__version__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return top


def main(argv: Sequence[str] | None = None) -> NoReturn:
    args = parser().parse_args(argv)
    exit_with(lambda: args.main(args))


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Runs a command as the whole of this process."""
    # `bazel run` starts in the runfiles, and relative paths are the user's.
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    machine.use_one_thread()
    execution.stop_on_signals()
    # Collecting while torch is imported takes a fifth of the time, and frees nothing.
    gc.set_threshold(1_000_000)
    try:
        status = command()
        sys.stdout.flush()
    except execution.Stopped as stop:
        status = 128 + stop.number
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except (UsageError, OSError) as error:
        print(f"etconform: {printable(str(error))}", file=sys.stderr, flush=True)
        status = execution.WRONG_USE
    # Everything is written and closed, and taking torch apart would cost a second.
    os._exit(status)


if __name__ == "__main__":
    main()
