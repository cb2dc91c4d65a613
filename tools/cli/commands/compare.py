"""Compare a case operator by operator, and name the first that is wrong."""

import argparse
import math
from pathlib import Path

from etconform.devtools_compare import locate
from etconform.devtools_compare.comparison import Request
from etconform.harness.errors import InternalError, UsageError
from etconform.reporting.formats import model_summary, operator_page, operator_table
from etconform.reporting.formats.console import describe
from etconform.reporting.report import printable
from etconform.tools.cli import flags, one_case, parsing
from etconform.tools.driver import catalog, execution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_case.add_arguments(parser)
    flags.add(parser, "min_sqnr")
    add = parser.add_argument
    add("--reference", default="portable", metavar="FLOW", help="default: %(default)s")
    add("--method", metavar="NAME", help="default: the one that fails, or else forward")
    add("--csv", type=Path, metavar="OUT.csv", help="the table")
    add("--html", type=Path, metavar="OUT.html", help="the table, and a plot")
    add("--keep", type=Path, metavar="DIR", help="keep the ETRecords, programs and ETDumps here")
    for name in ("--atol", "--rtol"):
        add(name, type=parsing.bounded(float, 0, math.inf), default=1e-3,
            help="outputs within it count as equal in max_diff (default: %(default)g)")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    named_case, flow, settings = one_case.chosen(args, list(filter(None, (args.csv, args.html))))
    [reference] = catalog.Flows(settings.plugins).named([args.reference], [])
    if args.keep:
        try:
            args.keep.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot write in {args.keep}: {error.strerror}") from None
    print(f"Running {printable(named_case.id)} with seed {settings.seed}.", flush=True)
    theirs, named_case = one_case.judge_program(named_case, flow, settings)
    request = Request(
        named_case, reference.ready({}), settings, args.method, args.atol, args.rtol, args.keep
    )
    found = locate.answer(request, flow, settings, lambda line: print(printable(line), flush=True))
    if found.result.internal_error:
        raise InternalError(found.result.internal_error)
    records = found.records()
    # The table ranks the layers itself.
    warnings = [text.partition("\n")[0] for text in model_summary.warnings(found.result)]
    remarks = [*warnings, *map(printable, found.notes)]
    remarks += operator_table.conclusions(records, found.result)
    if theirs and not theirs.result.passed and found.result.result.passed:
        verb = "fails" if theirs.result.failed else "was not run"
        remarks[-1] = printable(f"{args.pte} {verb}, but the model passes when lowered anew.")
        if theirs.result.failed:
            remarks[-1] += " It is another model's program, or was built in another way."
    if args.csv:
        operator_table.write_csv(records, args.csv)
    if args.html:
        name = named_case.file.name if named_case.file else named_case.id
        title = f"{name}: {' against '.join(found.tags)}"
        operator_page.write(title, remarks[::-1], records, args.html)
    print("", *operator_table.lines(records), "", describe(found.result), *remarks, sep="\n")
    is_right = all(result.result.passed for result in (found.result, theirs) if result)
    return execution.AS_EXPECTED if is_right else execution.FINDING
