"""The arguments of the commands that work on one case and one flow."""

import argparse
import functools
from collections.abc import Sequence
from pathlib import Path

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.running.runner import FlowSource
from etconform.tools.cli import flags
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", nargs="?", metavar="FILE.py|ID")
    flags.add_flow_selection(parser)
    flags.add_workers(parser)
    flags.add_limits(parser)


def chosen(args: argparse.Namespace, outputs: Sequence[Path]) -> tuple[NamedCase, FlowSource]:
    """Also checks that the command can write its `outputs`."""
    named = flags.take_positionals(args, lambda word: word.endswith(".py") or "/" in word)
    named += filter(None, [args.case])
    if len(named) != 1:
        raise UsageError("name one case file or case id")
    file = CaseFile(Path(named[0])) if named[0].endswith(".py") else None
    execution.check_paths(outputs, inputs=[file.path] if file else [])
    if file and file.has_flow() and not (args.flow or args.backend):
        return file.named_case(), functools.partial(catalog.own_flow, file, flags.options(args))
    flow = flags.one_flow(args)
    named_case = file.named_case() if file else catalog.find(named[0], flags.limits(args))
    return named_case, flow.for_case(named_case.id)
