"""Judge case files or saved programs. Anything but a pass or LOWERED_ONLY is a finding."""

import argparse
import functools
from pathlib import Path

from etconform.harness.authoring.case_file import CaseFile
from etconform.harness.baselines import gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch
from etconform.harness.result import Result, Stage
from etconform.tools.cli import failed, flags, parsing, rerun, user_files
from etconform.tools.driver import catalog, execution

# Judges a program that the user built: at the case's own precision, on ExecuTorch's runtime.
_PREBUILT = Flow("pte")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.py|FILE.pt2")
    flags.add_filter(parser)
    flags.add_flow_selection(parser)
    flags.add_execution(parser, default_report=None)
    user_files.add_arguments(parser, "judge this program, and lower nothing")
    user_files.add_summary(parser)
    add = parser.add_argument
    add("--random_inputs", type=parsing.bounded(int, 0, 1000), default=0, metavar="N",
        help="also run N input sets drawn within the range of the file's own")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    args.files += flags.take_positionals(args, user_files.is_model) + user_files.take_models(args)
    files, options, cache = _case_files(args), flags.options(args), flags.cache(args)
    if failures := failed.read(args):
        if not failures.keys:
            return failed.none(failures)
        files = {stem: files[stem] for stem in sorted(files.keys() & {c for _, c in failures.keys})}
    named = bool(args.flow or args.backend)
    own = (
        []
        if named
        else [file for file in files.values() if isinstance(file, CaseFile) and file.has_flow()]
    )
    without_flow = [file for file in files.values() if file not in own]
    flows: list[Flow] = []
    if without_flow:
        prebuilt = args.pte and not named
        flows = [catalog.executing(_PREBUILT, options)] if prebuilt else flags.flows(args)
    if args.pte and len(own) + len(without_flow) * len(flows) != 1:
        raise UsageError("--pte judges one program: name one case file and at most one flow")
    given = [*map(Path, args.files), *user_files.readable(args)]
    execution.check_writable(flags.reports(args), given)

    def assess(words: list[str], result: Result) -> None:
        result.standing = gate.without_baseline(result, strict=True)
        path = rerun.positional(files[result.case].path)
        words = [*words, *user_files.as_flags(args)]
        # `reduce` lowers the model anew, and knows no --min_sqnr.
        lowers = named or own or not args.pte
        only_noisy = args.min_sqnr is not None and result.stage == Stage.QUANTIZE and result.figure
        if result.result.failed and not result.broken and lowers and not only_noisy:
            result.shrink = rerun.command(options.of(result), "reduce", path, *words)
        if args.min_sqnr is not None:
            words = [*words, f"--min_sqnr={args.min_sqnr:g}"]
        if args.random_inputs:
            words = [*words, f"--random_inputs={args.random_inputs}"]
        result.rerun = rerun.command(options.of(result), "check", path, *words)

    batches = [
        Batch(
            flow,
            [
                user_files.with_inputs(file.named_case(), args)
                for file in without_flow
                if not failures or (flow.name, file.path.stem) in failures.keys
            ],
            functools.partial(assess, [] if flow.name == _PREBUILT.name else ["-l", flow.name]),
        )
        for flow in flows
    ] + [
        Batch(
            functools.partial(catalog.own_flow, file, options),
            [user_files.with_inputs(file.named_case(), args)],
            functools.partial(assess, []),
        )
        for file in own
    ]
    plan = flags.plan(args, options, batches, cache)
    if not plan.batches:
        raise UsageError(f"none of these files failed on these flows in {args.failed}")
    return execution.execute(plan)


def _case_files(args: argparse.Namespace) -> dict[str, user_files.ModelFile]:
    if not args.files:
        raise UsageError("name at least one case file")
    files: dict[str, user_files.ModelFile] = {}
    for path in map(Path, args.files):
        first = files.setdefault(path.stem, user_files.model_file(path, args))
        if first.path.resolve() != path.resolve():
            raise UsageError(f"{first.path} and {path} would share the case id {path.stem!r}")
    chosen = {stem: f for stem, f in files.items() if flags.matches(f.named_case(), args.filter)}
    if not chosen:
        raise flags.nothing_selected([file.named_case() for file in files.values()], args.filter)
    return chosen
