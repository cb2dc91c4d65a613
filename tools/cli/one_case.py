"""The arguments of the commands that work on one case and one flow."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import options
from etconform.harness.case import Given, NamedCase
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.running.runner import FlowSource
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import describe
from etconform.reporting.report import printable
from etconform.tools.cli import flags, user_files
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser, *given: str) -> None:
    """`given` names the options of `Given` that the command takes."""
    parser.add_argument("case", nargs="?", metavar="FILE.py|FILE.pt2|ID")
    flags.add(parser, *given, of=Given)
    flags.add_flow_selection(parser)
    flags.add_workers(parser)
    flags.add(parser, "limits")


def chosen(
    args: argparse.Namespace, outputs: Sequence[Path]
) -> tuple[NamedCase, FlowSource, Settings]:
    """Also checks that the command can write its `outputs`."""
    named = flags.take_positionals(args, lambda word: user_files.is_model(word) or "/" in word)
    named += [*user_files.take_models(args), *filter(None, [args.case])]
    if not named and vars(args).get("pte"):
        raise user_files.lacks_its_model(args.pte)
    if len(named) != 1:
        raise UsageError("name one case file or case id")
    settings, given = flags.settings(args), options.read(Given, vars(args))
    is_file = user_files.is_model(named[0]) or named[0].endswith(".pte")
    files = [Path(named[0])] if is_file else []
    execution.check_paths(outputs, inputs=user_files.readable(given) + files)
    if files:
        case = user_files.named_case(files[0], given)
    else:
        case = replace(flags.suites(settings).case(named[0]), given=given, is_users=True)
    settings = flags.for_cases(settings, [case])
    if not flags.names_flows(args):
        if catalog.brings_its_flow(case):
            return case, catalog.flow_of_file(case, settings), settings
        if given.pte:
            raise UsageError(
                f"a .pte has no graph to look into: name the flow that {given.pte} was built like, "
                "with -l, to lower the model anew. `etconform check` judges the program alone"
            )
    return case, flags.one_flow(args, settings).for_case(case.id), settings


def judge_program(
    case: NamedCase, flow: FlowSource, settings: Settings
) -> tuple[Result | None, NamedCase]:
    """The result of the user's own program, if there is one, and the case to lower anew."""
    if not case.given.pte:
        return None, case
    [result] = runner.run([case], flow, settings)
    if result.internal_error:
        raise InternalError(result.internal_error)
    if result.broken:
        raise UsageError(result.error)
    print(printable(f"{case.given.pte}, as a whole: ") + describe(result).rstrip())
    anew = f"A .pte has no graph to look into: the rest is of the model, lowered by {result.flow}."
    print(printable(anew), flush=True)
    return result, replace(case, given=replace(case.given, pte=None, ptd=()))


def output(given: Path | None, default: str) -> Path:
    """A default replaces nothing."""
    if not given:
        execution.check_unclaimed(Path(default), "Name the output with -o")
    return given or Path(default)


def check_beside(path: Path, output: Path) -> None:
    """A file that goes with the output is replaced only along with it."""
    if not output.exists():
        execution.check_unclaimed(path, "Name another output with -o")
