"""`--cover`: measures a command's processes, and leaves coverage.py's data file and table."""

import argparse
import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Concatenate, ParamSpec

from etconform.harness.errors import UsageError
from etconform.harness.workers import reach
from etconform.tools.cli import flags
from etconform.tools.driver import execution

_Rest = ParamSpec("_Rest")
_DEFAULT_FILE = Path(".coverage")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--cover", action="append", default=[], metavar="PACKAGE",
        help="measure which of its lines and branches the cases run")  # fmt: skip
    add("--cover_file", type=Path, metavar="FILE",
        help=f"coverage.py's data file (default: {_DEFAULT_FILE})")  # fmt: skip


def measured(
    main: Callable[Concatenate[argparse.Namespace, _Rest], int],
) -> Callable[Concatenate[argparse.Namespace, _Rest], int]:
    """Measuring starts before any plugin is loaded, since that may import the package."""

    @functools.wraps(main)
    def run(args: argparse.Namespace, /, *rest: _Rest.args, **keywords: _Rest.kwargs) -> int:
        if args.cover_file and not args.cover:
            raise UsageError("--cover_file needs --cover PACKAGE")
        with _measuring(args) if args.cover else contextlib.nullcontext():
            return main(args, *rest, **keywords)

    return run


@contextlib.contextmanager
def _measuring(args: argparse.Namespace) -> Iterator[None]:
    if args.cache_dir or args.resume:
        raise UsageError("--cover must see every case lowered. Leave out --cache and --resume")
    plugins = [Path(plugin) for plugin in args.plugins]
    files = reach.files_near(args.cover, plugins)
    path = (args.cover_file or _DEFAULT_FILE).absolute()
    others = [*filter(None, astuple(flags.reports(args))), *args.times, *plugins, *map(Path, files)]
    execution.check_paths([path], others)
    with tempfile.TemporaryDirectory(prefix="etconform-") as folder:
        data_file, parts = Path(folder, "data"), Path(folder, "parts")
        if not args.cover_file and not _is_ours(path, Path(folder, "copy")):
            execution.check_unclaimed(_DEFAULT_FILE, "Name the data file with --cover_file")
        parts.mkdir()
        scope = reach.Scope(files, str(parts))
        reach.start(scope)
        try:
            yield
        finally:
            reach.stop()
        reach.write(scope, data_file)
        shutil.copyfile(data_file, path)
        _print_table(data_file)
    print(f"Wrote {args.cover_file or _DEFAULT_FILE}, for `coverage html` and the other reports.")


def _is_ours(path: Path, copy: Path) -> bool:
    import coverage

    try:
        # Reading adds tables to a database that lacks them.
        data = coverage.CoverageData(shutil.copyfile(path, copy))
        data.read()
        return data.measured_contexts() == {reach.CONTEXT}
    except (OSError, coverage.CoverageException):
        return False


def _print_table(path: Path) -> None:
    import coverage

    measurement = coverage.Coverage(path, config_file=False)
    measurement.load()
    print()
    try:
        measurement.report(ignore_errors=True, skip_empty=True)
    except coverage.CoverageException as error:
        raise UsageError(f"--cover: {error}") from None
