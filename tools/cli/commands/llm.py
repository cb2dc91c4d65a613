"""Judge a Hugging Face language model with a KV cache, and say what quantizing cost it."""

import argparse
import math
from dataclasses import astuple, fields, replace
from pathlib import Path

from etconform.harness.baselines import gate
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, RunOptions
from etconform.harness.result import Result
from etconform.language_models.limits import CostLimits
from etconform.language_models.request import DEFAULT_TEXT, FEWEST_SLOTS, SLOTS, Request
from etconform.reporting import files
from etconform.reporting.formats import language
from etconform.tools.cli import flags, parsing, rerun
from etconform.tools.driver import catalog, execution

_LIMITS = [limit.name for limit in fields(CostLimits)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Hugging Face name, or a folder")
    add("-l", "--flow", nargs=1, default=[], metavar="NAME",
        help="the flow that lowers it, or whose recipe --pte has")  # fmt: skip
    parser.set_defaults(backend=[])
    flags.add_plugins(parser)
    add("--pte", type=Path, metavar="FILE",
        help="judge this program, from export_llm or optimum-executorch")  # fmt: skip
    add("--ptd", type=Path, action="append", default=[], metavar="FILE", help="its data file")
    add("--text", type=Path, metavar="FILE", help="in UTF-8 (default: a short story)")
    add("--max_tokens", type=parsing.bounded(int, 2, 10**7), metavar="N",
        help=f"measure the cost on so many (default: {Request.max_tokens})")  # fmt: skip
    add("--context", type=parsing.bounded(int, FEWEST_SLOTS, 2**20), metavar="N",
        help=f"the cache's slots (default: {SLOTS}); with --pte, how many to judge")  # fmt: skip
    add("--custom_ops", action="store_true",
        help="export with ExecuTorch's own attention and cache operators")  # fmt: skip
    add("--static", action="store_true", help="export for one token a call, with no dynamic shape")
    add("--cost_only", action="store_true", help="give no verdict: --pte has a recipe of its own")
    add("--html", type=Path, metavar="FILE", help="the figures and the plot, as a page")
    add = parser.add_argument_group("limits of the cost").add_argument
    add("--max_kl", type=parsing.bounded(float, 0, math.inf), metavar="NATS",
        help="of the mean KL divergence")  # fmt: skip
    add("--min_top1", type=parsing.bounded(float, 0, 1), metavar="SHARE", help="from 0 to 1")
    add("--max_perplexity_ratio", type=parsing.bounded(float, 0, math.inf), metavar="RATIO")
    flags.add_execution(parser, default_report=None)


def main(args: argparse.Namespace) -> int:
    _check_flags(args)
    options = flags.options(args)
    flow = _flow(args, options)
    program = (args.pte, *args.ptd) if args.pte else ()
    for path in program:
        _read(path, 0)
    outputs = [*astuple(flags.reports(args)), args.html]
    execution.check_paths(list(filter(None, outputs)), [*program, args.text or DEFAULT_TEXT])
    request = Request(
        args.model,
        _text(args.text or DEFAULT_TEXT),
        program,
        args.context,
        args.max_tokens or Request.max_tokens,
        args.custom_ops,
        args.static,
        flow.quantizes,
        args.cost_only,
        CostLimits(*(getattr(args, name) for name in _LIMITS)),
    )
    results: list[Result] = []

    def assess(result: Result) -> None:
        strict = not (args.cost_only and result.language)
        result.standing = gate.without_baseline(result, strict=strict)
        result.rerun = rerun.command(options.of(result), "llm", *_words(args))
        results.append(result)

    plan = flags.plan(args, options, [Batch(flow, [request.named_case()], assess)])
    # A limit that nothing was measured against is not met.
    must_run = plan.require_run or args.cost_only or request.limits != CostLimits()
    settings = replace(plan.settings, segments=options.segments and not args.cost_only)
    status = execution.execute(replace(plan, settings=settings, require_run=must_run))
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


def _flow(args: argparse.Namespace, options: RunOptions) -> Flow:
    if args.pte and not args.flow:
        return catalog.executing(Flow("pte"), options)
    flow = flags.one_flow(args)
    if args.cost_only:
        return replace(flow, quantizer=None, quantize=None, quantize_eager=None)
    return flow


def _read(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _text(path: Path) -> str:
    try:
        return _read(path).decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8: {error.reason} at byte {error.start}") from None


def _words(args: argparse.Namespace) -> list[str]:
    valued = ["pte", "text", "max_tokens", "context", *_LIMITS]
    return [
        f"./{args.model}" if args.model.startswith("-") else args.model,
        *(f"--flow={name}" for name in args.flow),
        *(f"--{name}={value}" for name in valued if (value := getattr(args, name)) is not None),
        *(f"--ptd={path}" for path in args.ptd),
        *(f"--{name}" for name in ("custom_ops", "static", "cost_only") if getattr(args, name)),
    ]
