"""The flags that several commands share, and the values that they stand for."""

import argparse
import contextlib
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import cpu, machine
from etconform.harness.case import NamedCase, Source
from etconform.harness.dependencies import watch
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.plan import Batch, Plan, ReportPaths, RunOptions
from etconform.harness.processors import known, placing
from etconform.harness.settings import Cache, Settings
from etconform.harness.tier import TIERS, Tier
from etconform.tools.cli import parsing
from etconform.tools.driver import catalog
from etconform.tools.driver.suites import Suites

_MOST_JOBS = 1024
_MODEL_SECONDS, _MODEL_GIB = 1800, 16
_LIMIT_RANGES = {
    "min_rank": (0, 8),
    "max_rank": (0, 8),
    "min_size": (0, 4096),
    "max_size": (1, 2**20),
    "max_elements": (1, 2**24),
    "max_scalar": (1, 10**9),
    "samples": (1, 1000),
}


def add_case_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="*", metavar="SUITE",
                        help="a name, or a folder of case files (default: operators)")  # fmt: skip
    add_filter(parser)
    parser.add_argument("--tier", choices=TIERS, help="default: what the flow's baseline records")
    add_limits(parser)


def add_limits(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("limits of generated samples")
    for name, (low, high) in _LIMIT_RANGES.items():
        group.add_argument(
            f"--{name}", type=parsing.bounded(int, low, high), default=getattr(Limits, name),
            metavar="N", help="default: %(default)s",
        )  # fmt: skip


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-f",
        "--filter",
        type=parsing.regex,
        metavar="REGEX",
        help="only the cases whose id it finds",
    )


def add_flow_selection(parser: argparse.ArgumentParser) -> None:
    for short, name, text in (
        ("-b", "--backend", "every flow of these backends"),
        ("-l", "--flow", "these flows (default: every flow that is available)"),
    ):
        parser.add_argument(
            short, name, nargs="+", action="extend", default=[], metavar="NAME", help=text
        )
    add_plugins(parser)


def add_plugins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin", type=Path, action="append", default=[], metavar="FILE.py",
        help="a file that defines FLOWS or SUITES",
    )  # fmt: skip


def add_execution(parser: argparse.ArgumentParser, default_report: str | None) -> None:
    add_reports(parser, default_report)
    add_workers(parser)
    add_processors(parser)
    parser.add_argument("--artifact_dir", type=Path, metavar="DIR",
                        help="store the programs, for `replay`")  # fmt: skip
    add = parser.add_argument
    add("--cache", type=Path, metavar="DIR", help="keep programs here, and lower only what changed")
    add("--cache_size", type=parsing.bounded(float, 1e-6, 1e6), default=5.0, metavar="GIB",
        help="the most that --cache may hold (default: %(default)g)")  # fmt: skip
    add("--failed", type=Path, metavar="RESULTS", help="only the cases that failed there")


def add_reports(parser: argparse.ArgumentParser, default_report: str | None) -> None:
    add = parser.add_argument
    add("-r", "--report", type=Path, default=default_report, metavar="FILE", help="the CSV")
    add("--results", type=Path, metavar="FILE", help="the results, as JSON Lines")
    add("--junit", type=Path, metavar="FILE", help="the results, as JUnit XML")
    add("--require_run", action="store_true",
        help="exit 1 if a case is only lowered, or if none passes")  # fmt: skip
    add("--require_sharp", action="store_true", help="exit 1 on a weak pass")
    add("--max_failures", type=parsing.bounded(int, 1, 10**9), metavar="N",
        help="stop after N results that fail the run")  # fmt: skip


def add_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--flow_option", type=parsing.option, action="append", default=[], metavar="K=V",
        help="a setting of the flow's")  # fmt: skip
    add("--pack", type=parsing.bounded(int, 1, 256), default=Settings.pack, metavar="N",
        help="the most samples in one program (default: %(default)s)")  # fmt: skip
    add(
        "--seed",
        type=parsing.seed,
        default=0,
        metavar="N",
        help="a number, or 'random' (default: 0)",
    )
    add("--stock", action="store_true", help="take no shortcuts inside torch and ExecuTorch")
    add("--guard", action="store_true", help="keep nodes with known faults out of the delegate")
    add("--guard_extremes", action="store_true",
        help="and those whose faults need NaN, infinity or huge values")  # fmt: skip
    add("--faults", choices=("auto", "off"), default="auto",
        help="off does not put failures down to known faults (default: %(default)s)")  # fmt: skip
    add_isolation(parser)
    add_executor(parser)


def add_executor(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--executor", choices=("python", "cpp"), help="cpp runs programs through example_runner")
    add("--executor_command", type=parsing.command, metavar="CMD",
        help="run each program with this command, which is given a folder")  # fmt: skip


def add_processors(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--processor", nargs="+", action="extend", default=[], metavar="NAME",
        help="run each program on each of these: see `etconform processors`")  # fmt: skip
    add("--threads", nargs="+", action="extend", default=[], metavar="N",
        help="run it on each count, three times, and require the same outputs")  # fmt: skip
    add("--memory_check", action="store_true",
        help="fail on reads of unwritten memory, and on reads or writes out of bounds")  # fmt: skip


def add_isolation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-j", "--jobs", type=parsing.bounded(int, 1, _MOST_JOBS), metavar="N",
        help="worker processes (default: what the cores and the memory allow)")  # fmt: skip
    add("--timeout", type=parsing.bounded(float, 1e-3, math.inf), metavar="SECONDS",
        help=f"for one case (default: {Settings.timeout:g}, or {_MODEL_SECONDS} with whole models)",
    )  # fmt: skip
    add("--memory_budget", type=parsing.bounded(float, 1e-3, 1e6), metavar="GIB",
        help=f"for all whole models at work (default: what is free, up to {_MODEL_GIB})",
    )  # fmt: skip
    add("--memory_limit", type=parsing.bounded(float, 1e-3, 1e6), metavar="GIB",
        help="for one case's process (default: half of the machine's)")  # fmt: skip
    add("--segments", choices=("auto", "off"), default="auto",
        help="off judges a deep network by its outputs alone (default: %(default)s)")  # fmt: skip
    add("--start_method", choices=("fork", "spawn"), default=Settings.start_method,
        help="how workers start (default: %(default)s)")  # fmt: skip


def options(args: argparse.Namespace) -> RunOptions:
    given = vars(args)
    return RunOptions(
        seed=given.get("seed", 0),
        flow_options=dict(given.get("flow_option", ())),
        limits=limits(args),
        stock=given.get("stock", False),
        executor="command" if args.executor_command else "cpp" if args.executor == "cpp" else None,
        executor_command=tuple(args.executor_command or ()),
        timeout=args.timeout,
        memory_limit=args.memory_limit,
        plugins=tuple(args.plugin),
        baseline_dir=given.get("baseline_dir"),
        segments=args.segments != "off",
        require_sharp=given.get("require_sharp", False),
        processors=known.names(_items(given.get("processor", ()))),
        threads=cpu.thread_counts(_items(given.get("threads", ()))),
        memory_check=given.get("memory_check", False),
        guard="extremes"
        if given.get("guard_extremes")
        else "ordinary"
        if given.get("guard")
        else None,
        explain=given.get("faults") != "off",
    )


def _items(words: Iterable[str]) -> list[str]:
    return [item.strip() for word in words for item in word.rstrip(",").split(",")]


def settings(
    args: argparse.Namespace, options: RunOptions, named_cases: Iterable[Source] = ()
) -> Settings:
    has_models = any(named_case.whole_model for named_case in named_cases)
    budget = args.memory_budget or min(_MODEL_GIB, machine.free_memory() / 2**30)
    unplaced = Settings(
        seed=options.seed,
        jobs=args.jobs or machine.default_jobs(machine.cores(), machine.free_memory()),
        timeout=args.timeout or (_MODEL_SECONDS if has_models else Settings.timeout),
        memory_limit=int(args.memory_limit * 2**30) if args.memory_limit else machine.memory() // 2,
        stock=options.stock,
        segments=options.segments,
        explain=options.explain,
        pte=vars(args).get("pte"),
        ptd=tuple(vars(args).get("ptd", ())),
        summarize=vars(args).get("summarize", False),
        min_sqnr=vars(args).get("min_sqnr"),
        start_method=args.start_method,
        pack=vars(args).get("pack", 1),
        artifact_dir=vars(args).get("artifact_dir"),
        model_jobs=machine.model_jobs(int(budget * 2**30)),
    )
    return options.placing(unplaced)


def reports(args: argparse.Namespace) -> ReportPaths:
    return ReportPaths(args.report, args.results, args.junit)


def cache(args: argparse.Namespace) -> Cache | None:
    """Call it before any plugin is loaded."""
    # It loads numpy, which must wait until threads are limited.
    from etconform.harness.cache import entries

    return args.cache and entries.begin(args.cache, int(args.cache_size * 2**30))


def watching(args: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    """Around loading code that lowering may rest on."""
    return watch.watching(bool(vars(args).get("cache")))


def suites(args: argparse.Namespace) -> Suites:
    return Suites(args.plugin, limits(args))


def plan(
    args: argparse.Namespace,
    options: RunOptions,
    batches: Sequence[Batch],
    cache: Cache | None = None,
) -> Plan:
    from etconform.harness.cache import entries

    named_cases = (named_case for batch in batches for named_case in batch.named_cases)
    plugins = [path.absolute() for path in options.plugins]
    of_lowering = options.flow_options, options.limits, options.guard, plugins
    cache = cache and entries.asked(cache, *of_lowering)
    return Plan(
        tuple(batch for batch in batches if batch.named_cases),
        replace(settings(args, options, named_cases), cache=cache),
        options,
        reports(args),
        require_run=args.require_run,
        require_pass=args.require_run,
        max_failures=args.max_failures,
    )


def limits(args: argparse.Namespace) -> Limits:
    return Limits(**{name: getattr(args, name) for name in _LIMIT_RANGES if name in args})


def take_positionals(args: argparse.Namespace, is_positional: Callable[[str], bool]) -> list[str]:
    """`-l` takes every word that follows it, so `check -l xnnpack model.py` needs mending."""
    taken: list[str] = []
    for words in (vars(args).get(key, []) for key in ("flow", "backend", "processor", "threads")):
        # The first is always the flag's own, though `recipes` is a suite too.
        taken += filter(is_positional, words[1:])
        words[1:] = itertools.filterfalse(is_positional, words[1:])
    return taken


def flows(args: argparse.Namespace, suites: Collection[str | None] = (None,)) -> list[Flow]:
    """With neither `-l` nor `-b`, every available flow that suits; the missing ones are named."""
    with watching(args):
        registered = catalog.Flows(args.plugin)
    chosen, asked = registered.named(args.flow, args.backend), options(args)
    if not chosen:
        usual = {flow.name: flow for suite in suites for flow in registered.meant_for(suite)}
        chosen = [flow for flow in usual.values() if not flow.missing()]
        if missing := usual.keys() - {flow.name for flow in chosen}:
            print(f"Missing here, so not run: {', '.join(sorted(missing))}. See `etconform flows`.")
        chosen = _placeable(chosen, asked)
    with watching(args):
        chosen = [flow.ready(asked.flow_options) for flow in chosen]
    return [catalog.executing(flow, asked) for flow in chosen]


def _placeable(usual: list[Flow], asked: RunOptions) -> list[Flow]:
    """Those that can run on the processors. The others are named."""
    for name in set(asked.processors) - {cpu.NATIVE}:
        placing.launcher(known.PROCESSORS[name])
    unplaced, kept = replace(asked, executor=None, executor_command=()), []
    for flow in usual:
        with contextlib.suppress(UsageError):
            kept.append(catalog.executing(flow, unplaced))
    if left := [flow.name for flow in usual if flow not in kept]:
        print(f"Not run, since ExecuTorch's runtime does not run them there: {', '.join(left)}.")
    return kept or usual


def one_flow(args: argparse.Namespace) -> Flow:
    chosen = flows(args) if args.flow or args.backend else []
    if len(chosen) != 1:
        raise UsageError("name one flow, with -l")
    return chosen[0]


def selected(
    named_cases: Sequence[NamedCase], args: argparse.Namespace, tier: Tier
) -> list[NamedCase]:
    tier = TIERS[args.tier] if args.tier else tier
    return [case for case in named_cases if case.tier <= tier and matches(case, args.filter)]


def matches(named_case: Source, pattern: re.Pattern[str] | None) -> bool:
    return pattern is None or bool(pattern.search(named_case.id))


def nothing_selected(
    named_cases: Sequence[NamedCase], pattern: re.Pattern[str] | None
) -> UsageError:
    if pattern is None:
        return UsageError("there is no case to run")
    message = f"the filter {pattern.pattern!r} selects no case"
    if any(matches(named_case, pattern) for named_case in named_cases):
        message += " in this tier. Add --tier full"
    elif any(pattern.pattern in named_case.id for named_case in named_cases):
        message += f". It is a regex: did you mean {re.escape(pattern.pattern)!r}?"
    return UsageError(message)


def exactly(case_id: str) -> str:
    """The filter that selects one case."""
    return "^" + re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", case_id) + "$"
