"""Say where a model's or a program's time, memory and bytes go, and what can be done."""

import argparse
import contextlib
import functools
import pickle
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.devtools_compare.profiling import job
from etconform.harness import options
from etconform.harness.case import Given, NamedCase
from etconform.harness.cost.anatomy import Profile, Ratio
from etconform.harness.errors import InternalError, UsageError
from etconform.harness.result import Check
from etconform.harness.running import runner
from etconform.reporting.formats import profile as profile_format
from etconform.reporting.formats.console import describe
from etconform.reporting.report import printable
from etconform.tools.cli import flags, one_case, user_files
from etconform.tools.driver import catalog, execution

_DEFAULT_FLOW = "xnnpack"
_UNJUDGED = "No output was compared. To compare outputs, run: etconform check MODEL --pte FILE"
_MADE_UP = "The inputs were made up, with each dynamic size at its bound. --inputs gives real ones."
_IN_PART = "Only your own calls were judged. `etconform check` also tries other inputs."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("case", nargs="?", metavar="FILE.py|FILE.pt2|FILE.pte|ID")
    flags.add(parser, "pte", "ptd", "inputs", of=Given)
    flags.add_flow_selection(parser)
    flags.add(parser, "flow_options", "seed", "stock", "guard", "min_sqnr", "runtime_options")
    flags.add(parser, "jobs", "timeout", "memory_limit", "start_method")
    add("--html", type=Path, metavar="OUT.html", help="the profile as a page, with every row")
    add("--method", metavar="NAME", help="time only this method of a .pte")
    add("--against", type=Path, metavar="OLD.pte",
        help="time a .pte against this one, and exit 1 if it is slower")  # fmt: skip
    add("--against_ptd", type=Path, nargs="+", default=[], metavar="FILE",
        help="the data files of OLD.pte")  # fmt: skip


def main(args: argparse.Namespace) -> int:
    for paths in (args.flow, args.inputs, args.ptd, args.against_ptd):
        # Each of these flags takes every word that follows it.
        if not args.case and paths[1:] and str(paths[-1]).endswith((".py", ".pt2", ".pte")):
            args.case = str(paths.pop())
    if not args.case and args.pte:
        args.case, args.pte = str(args.pte), None
    if not args.case:
        raise UsageError("name a model or a program: a .py, .pt2 or .pte file")
    if args.case.lower().endswith(".pte"):
        return _of_program(args)
    if args.against or args.against_ptd or args.method:
        raise UsageError("--against and --method are for a .pte file, and this is a model")
    return _of_model(args)


def _of_model(args: argparse.Namespace) -> int:
    file = Path(args.case)
    has_flow = user_files.is_model(args.case) and catalog.brings_its_flow(
        user_files.named_case(file, Given())
    )
    is_of_program = args.pte and not (flags.names_flows(args) or has_flow)
    if not (flags.names_flows(args) or has_flow):
        args.flow = [_DEFAULT_FLOW]
    case, flow, settings = one_case.chosen(args, list(filter(None, [args.html])))
    flow = catalog.flow_of_program(args.pte, settings) if is_of_program else flow
    settings = replace(settings, explore=False, segments=False)
    print(f"Running {printable(case.id)} with seed {settings.seed}.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profile")
        [result] = runner.run([_profiled(case, path)], flow, settings)
        profile = pickle.loads(path.read_bytes()) if path.exists() else None
    if result.internal_error:
        raise InternalError(result.internal_error)
    if result.broken:
        raise UsageError(result.error)
    verdict = [describe(result).rstrip(), *([_IN_PART] if result.result.passed else [])]
    if profile:
        _show(f"{file.name} on {result.flow}", verdict, profile, args.html)
    print("", *verdict, sep="\n")
    return execution.AS_EXPECTED if result.result.passed else execution.FINDING


def _profiled(case: NamedCase, path: Path) -> NamedCase:
    return replace(case, checks={**case.checks, Check.PROFILE: functools.partial(_check, path)})


def _check(path: Path, subject: Any) -> Iterable[Any]:
    """Imported in the worker, since it needs torch."""
    from etconform.devtools_compare.profiling import of_model

    return of_model.check(path, subject)


def _of_program(args: argparse.Namespace) -> int:
    if args.pte or (args.against_ptd and not args.against) or (args.against and args.html):
        raise UsageError("give one .pte, or `NEW.pte --against OLD.pte` without --html")
    given = replace(options.read(Given, vars(args)), pte=Path(args.case))
    assert given.pte
    old = job.Finished(args.against, args.against_ptd) if args.against else None
    inputs = user_files.readable(given) + user_files.readable(Given(args.against, args.against_ptd))
    execution.check_paths(list(filter(None, [args.html])), inputs)
    settings = replace(flags.settings(args), has_models=True)
    flow: runner.FlowSource = catalog.flow_of_program(given.pte, settings)
    if flags.names_flows(args):
        flow = flags.one_flow(args, settings)
    request = job.Request(
        job.Finished(given.pte, given.ptd), old, args.method, given.inputs, settings
    )
    work = functools.partial(job.work, request)
    with contextlib.closing(runner.supervise(work, flow, settings)) as stream:
        messages = list(stream)
    for message in messages:
        if isinstance(message, UsageError):
            raise message
    profiles = [one for one in messages if isinstance(one, Profile)]
    ratios = [one for one in messages if isinstance(one, Ratio)]
    untimed = [one for one in messages if isinstance(one, job.Untimed)]
    remarks = [printable(f"{one.method} was not timed: {one.reason}") for one in untimed]
    remarks += [_UNJUDGED] if given.inputs else [_MADE_UP, _UNJUDGED]
    if old:
        print(*profile_format.against(profiles[0].anatomy, profiles[1].anatomy, ratios), sep="\n")
        remarks += [profile_format.MACHINE] if ratios else []
    else:
        _show(given.pte.name, remarks, profiles[0], args.html)
    print(*remarks, sep="\n")
    is_finding = untimed or any(ratio.is_slower for ratio in ratios)
    return execution.FINDING if is_finding else execution.AS_EXPECTED


def _show(title: str, remarks: Sequence[str], profile: Profile, page: Path | None) -> None:
    print(*profile_format.lines(profile), sep="\n", flush=True)
    if page:
        profile_format.write(f"The profile of {title}", remarks, profile, page)
