"""The arguments of the commands that work on one case and one flow."""

import argparse
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.case import NamedCase
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.running.runner import FlowSource
from etconform.harness.settings import Settings
from etconform.reporting.formats.console import describe
from etconform.reporting.report import printable
from etconform.tools.cli import flags, user_files
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser, takes_program: bool = True) -> None:
    parser.add_argument("case", nargs="?", metavar="FILE.py|FILE.pt2|ID")
    if takes_program:
        user_files.add_arguments(parser, "judge this program first, then lower the model anew")
    else:
        user_files.add_inputs(parser)
        parser.set_defaults(pte=None, ptd=[])
    flags.add_flow_selection(parser)
    flags.add_workers(parser)
    flags.add_limits(parser)


def chosen(args: argparse.Namespace, outputs: Sequence[Path]) -> tuple[NamedCase, FlowSource]:
    """Also checks that the command can write its `outputs`."""
    named = flags.take_positionals(args, lambda word: user_files.is_model(word) or "/" in word)
    named += [*user_files.take_models(args), *filter(None, [args.case])]
    if len(named) != 1:
        raise UsageError("name one case file or case id")
    file = user_files.model_file(Path(named[0]), args) if user_files.is_model(named[0]) else None
    execution.check_paths(outputs, inputs=user_files.readable(args) + ([file.path] if file else []))
    if isinstance(file, CaseFile) and file.has_flow() and not (args.flow or args.backend):
        own = functools.partial(catalog.own_flow, file, flags.options(args))
        return user_files.with_inputs(file.named_case(), args), own
    if args.pte and not (args.flow or args.backend):
        raise UsageError(
            f"a .pte has no graph to look into: name the flow that {args.pte} was built like, "
            "with -l, to lower the model anew. `etconform check` judges the program alone"
        )
    flow = flags.one_flow(args)
    named_case = file.named_case() if file else flags.suites(args).case(named[0])
    return user_files.with_inputs(named_case, args), flow.for_case(named_case.id)


def judge_program(
    named_case: NamedCase, flow: FlowSource, settings: Settings
) -> tuple[Result | None, Settings]:
    """The result of the user's own program, if there is one, and the settings to lower anew."""
    if not settings.pte:
        return None, settings
    [result] = runner.run([named_case], flow, replace(settings, min_sqnr=None))
    if result.internal_error:
        raise InternalError(result.internal_error)
    if result.broken:
        raise UsageError(result.error)
    print(printable(f"{settings.pte}, as a whole: ") + describe(result).rstrip())
    anew = f"A .pte has no graph to look into: the rest is of the model, lowered by {result.flow}."
    print(printable(anew), flush=True)
    return result, replace(settings, pte=None, ptd=())
