"""Asks an `--executor_command` what it runs on, before the baseline is chosen."""

import functools
import tempfile
from pathlib import Path

from etconform.harness import device
from etconform.harness.device import Device
from etconform.harness.errors import UsageError
from etconform.harness.executor import PythonRuntime
from etconform.harness.executors.command import Command
from etconform.harness.executors.keeper import START_SECONDS
from etconform.harness.executors.served import ServedCommand
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send, Worker

_MOST_SECONDS = 60


def command_of(settings: Settings) -> Command:
    kind = ServedCommand if settings.keep_alive else Command
    return kind(settings.executor_command, PythonRuntime(), settings.device)


def asked(settings: Settings) -> Device | None:
    """None if it does not say. However it ends, a program's own run will show that."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "manifest.txt").write_text("format 1\n", encoding="utf-8")
        work = functools.partial(_describe, command_of(settings), folder)
        seconds = START_SECONDS if settings.keep_alive else min(settings.seconds, _MOST_SECONDS)
        list(Worker(work, settings.start_method, timeout=seconds, supervisor=True).until_done())
        try:
            return device.read(folder)
        except ValueError as error:
            raise UsageError(f"the command's {error}") from None


def _describe(command: Command, folder: Path, send: Send) -> None:
    command.describe(folder)
