"""Calls programs from several threads at once. Python's runtime cannot: it holds the GIL."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from etconform.harness import runtime_options
from etconform.harness.executor import Program
from etconform.harness.executors import command, manifest
from etconform.harness.executors.cpp_runner import CppRunner
from etconform.harness.prepared import Prepared, PreparedCall
from etconform.harness.verdict import raw
from etconform.harness.verdict.expected import Output


def changes(
    runner: CppRunner, programs: Sequence[Prepared]
) -> Iterator[tuple[int, PreparedCall, list[Output]]]:
    """Each program gets a thread. Gives each call that then gave other outputs than alone."""
    with tempfile.TemporaryDirectory() as name:
        runtime_options.write(runner.runtime_options(), Path(name, runtime_options.FILE))
        orders = [_write(one, at, Path(name, str(at))) for at, one in enumerate(programs)]
        ended = command.Command(runner.words, runner.runtime).call(f"-race={name}")
        if ended.returncode:
            is_of_loading = ended.returncode == command.LOAD_FAILED
            expected = command.LOAD_FAILED if is_of_loading else command.RUN_FAILED
            command.fail(ended.returncode, ended.stdout, expected)
        for at, calls in enumerate(orders):
            for number, call in enumerate(calls):
                if outputs := manifest.read_outputs(Path(name, str(at)), f"output.{number}"):
                    yield at, call, list(map(raw.as_output, outputs))


def _write(prepared: Prepared, thread: int, folder: Path) -> list[PreparedCall]:
    """Threads that made the same call at once would write the same bytes, and show no race."""
    folder.mkdir()
    calls = list(prepared.calls)
    program = Program(prepared.program, prepared.methods, calls=calls)
    if prepared.has_state:
        (folder / "has_state").touch()
    else:
        calls = calls[thread % len(calls) :] + calls[: thread % len(calls)]
    manifest.write_links(program, prepared.data_files, folder, calls)
    return calls
