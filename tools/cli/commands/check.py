"""Run case files. No baseline is used: anything but a pass or LOWERED_ONLY is a finding."""

import argparse
import functools
from pathlib import Path

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.baselines import gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch
from etconform.harness.result import Result
from etconform.tools.cli import flags, parsing, rerun
from etconform.tools.driver import catalog, execution

# Judges a program that the user built: at the case's own precision, on ExecuTorch's runtime.
_PREBUILT = Flow("pte")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.py")
    flags.add_filter(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser, default_report=None)
    add = parser.add_argument
    add("--pte", type=Path, metavar="FILE", help="judge this program, and lower nothing")
    add("--random_inputs", type=parsing.bounded(int, 0, 1000), default=0, metavar="N",
        help="also run N input sets drawn within the range of the file's own")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    args.files += flags.take_positionals(args, lambda word: word.endswith(".py"))
    files, options = _case_files(args), flags.options(args)
    named = bool(args.flow or args.backend)
    own = [] if named else [file for file in files.values() if file.has_flow()]
    without_flow = [file for file in files.values() if file not in own]
    flows: list[Flow] = []
    if without_flow:
        prebuilt = args.pte and not named
        flows = [catalog.executing(_PREBUILT, options)] if prebuilt else flags.flows(args)
    if args.pte:
        _check_program(args.pte, len(own) + len(without_flow) * len(flows))
    execution.check_writable(
        flags.reports(args), [*map(Path, args.files), *filter(None, [args.pte])]
    )

    def assess(words: list[str], result: Result) -> None:
        result.standing = gate.without_baseline(result, strict=True)
        path = rerun.positional(files[result.case].path)
        if result.result.failed and not result.broken and not args.pte:
            result.shrink = rerun.command(options, "reduce", path, *words)
        words = [*words, f"--pte={args.pte}"] if args.pte else words
        if args.random_inputs:
            words = [*words, f"--random_inputs={args.random_inputs}"]
        result.rerun = rerun.command(options, "check", path, *words)

    batches = [
        Batch(
            flow,
            [file.named_case() for file in without_flow],
            functools.partial(assess, [] if flow.name == _PREBUILT.name else ["-l", flow.name]),
        )
        for flow in flows
    ] + [
        Batch(
            functools.partial(catalog.own_flow, file, options),
            [file.named_case()],
            functools.partial(assess, []),
        )
        for file in own
    ]
    return execution.execute(flags.plan(args, options, batches))


def _case_files(args: argparse.Namespace) -> dict[str, CaseFile]:
    if not args.files:
        raise UsageError("name at least one case file")
    files: dict[str, CaseFile] = {}
    for path in map(Path, args.files):
        first = files.setdefault(path.stem, CaseFile(path, args.random_inputs))
        if first.path.resolve() != path.resolve():
            raise UsageError(f"{first.path} and {path} would share the case id {path.stem!r}")
    chosen = {stem: f for stem, f in files.items() if flags.matches(f.named_case(), args.filter)}
    if not chosen:
        raise flags.nothing_selected([file.named_case() for file in files.values()], args.filter)
    return chosen


def _check_program(path: Path, results: int) -> None:
    if results != 1:
        raise UsageError("--pte judges one program: name one case file and at most one flow")
    try:
        path.open("rb").close()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
