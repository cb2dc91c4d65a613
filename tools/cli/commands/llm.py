"""Judge a Hugging Face language model with a KV cache, and say what quantizing cost it."""

import argparse
from dataclasses import astuple, replace
from pathlib import Path

from etconform.harness import options
from etconform.harness.baselines import gate
from etconform.harness.case import Given
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Workload
from etconform.harness.result import Check, Result
from etconform.harness.settings import Settings
from etconform.harness.verdict.precision import NATIVE
from etconform.language_models.limits import CostLimits
from etconform.language_models.request import DEFAULT_TEXT, Request
from etconform.reporting import files
from etconform.reporting.formats import language
from etconform.tools.cli import flags, user_files
from etconform.tools.driver import catalog, execution, rerun

# A model of a few billion weights can take over an hour.
_SECONDS = 4 * 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Hugging Face name, or a folder")
    add("-l", "--flow", nargs=1, default=[], metavar="NAME",
        help="the flow that lowers it, or whose recipe --pte has")  # fmt: skip
    parser.set_defaults(backend=[])
    flags.add(parser, "plugins")
    flags.add(parser, "pte", "ptd", of=Given)
    flags.add(parser, of=Request)
    flags.add(parser, of=CostLimits)
    add("--html", type=Path, metavar="FILE", help="the metrics and the plot, as a page")
    flags.add_execution(parser)


def main(args: argparse.Namespace) -> int:
    _check_flags(args)
    # There is one model, so it may have most of the memory.
    args.jobs, args.timeout = args.jobs or 1, args.timeout or _SECONDS
    # Its own `min_top1` is of a text.
    settings = flags.settings(args).without_limits_on_quality()
    given = options.read(Given, vars(args))
    named, text_file = _flow(args, settings), args.text_file or DEFAULT_TEXT
    is_read = bool(args.pte) and named.has_readable_recipe and not args.cost_only
    flow = _unquantized(named) if is_read or (args.cost_only and named.quantizes) else named
    outputs = filter(None, [*astuple(flags.reports(args)), args.html])
    execution.check_paths(list(outputs), [*user_files.readable(given), text_file, *_audio(args)])
    limits = options.read(CostLimits, vars(args))
    request = options.read(
        Request,
        vars(args),
        model=args.model,
        text=_text(text_file),
        given=given,
        quantizes=flow.quantizes,
        expects_a_recipe=is_read,
        limits=limits,
    )
    words = [rerun.positional(args.model), *(f"--flow={name}" for name in args.flow)]
    words += [flag for part in (given, request, limits) for flag in options.as_flags(part)]
    results: list[Result] = []

    def assess(result: Result) -> None:
        is_cost_alone = request.cost_only and result.language and result.check == Check.REFERENCE
        result.standing = gate.without_baseline(result, strict=not is_cost_alone)
        user_files.advise(result, settings)
        result.rerun = rerun.command(rerun.settings_of(result, settings), "llm", *words)
        results.append(result)

    status = execution.execute(
        flags.plan(args, settings, [Workload(flow, [request.named_case()], assess)])
    )
    for result in results:
        print(f"\n{language.text(result)}")
    if args.html:
        files.write(args.html, language.page(*results))
    return status


def _check_flags(args: argparse.Namespace) -> None:
    if not args.pte and (args.ptd or args.cost_only):
        raise UsageError(f"{'--ptd' if args.ptd else '--cost_only'} needs --pte")
    if args.pte and (args.custom_ops or args.static):
        raise UsageError("--custom_ops and --static say how to export, and --pte exports nothing")
    if args.lower_only and (args.pte or options.read(CostLimits, vars(args)) != CostLimits()):
        raise UsageError("--lower_only runs nothing, so it takes neither --pte nor a cost limit")


def _flow(args: argparse.Namespace, settings: Settings) -> Flow:
    if args.pte and not args.flow:
        return catalog.executing(
            catalog.Flows(settings.plugins).with_every_catalogue(Flow(catalog.OF_PROGRAMS)),
            settings,
        )
    return flags.one_flow(args, settings)


def _unquantized(flow: Flow) -> Flow:
    return replace(flow, quantizer=None, quantize=None, quantize_eager=None, precision=NATIVE)


def _audio(args: argparse.Namespace) -> list[Path]:
    if args.audio and not args.audio.is_file():
        raise UsageError(f"cannot read {args.audio}: it is not a file")
    return [args.audio] if args.audio else []


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8: {error.reason} at byte {error.start}") from None
