"""The flags that several commands share, and the values that they stand for."""

import argparse
import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import cpu, machine, options
from etconform.harness.case import AnyCase, NamedCase
from etconform.harness.dependencies import watch
from etconform.harness.errors import UsageError
from etconform.harness.flow import NO_DELEGATE, Flow
from etconform.harness.plan import Plan, ReportPaths, Workload
from etconform.harness.processors import known, placing
from etconform.harness.settings import MODEL_GIB, Settings
from etconform.harness.tier import TIERS, Tier
from etconform.tools.cli import parsing
from etconform.tools.driver import catalog, devices, flow_states
from etconform.tools.driver.suites import Suites


def add(parser: argparse.ArgumentParser, *names: str, of: type = Settings) -> None:
    """The flags of these options, or else of all that the dataclass declares."""
    table = options.declared(of)
    for name in names or table:
        option = table[name]
        for flag, keywords in option.form.arguments(option.flag):
            if "type" in keywords:
                keywords["type"] = parsing.typed(keywords["type"])
            if keywords.get("action") in ("append", "extend"):
                keywords["default"] = []
            spellings = [f"-{option.short}", f"--{flag}"] if option.short else [f"--{flag}"]
            parser.add_argument(*spellings, dest=name, **{"help": option.help, **keywords})


def add_case_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", nargs="*", metavar="SUITE",
                        help="a name, or a folder of case files (default: operators)")  # fmt: skip
    add_filter(parser)
    parser.add_argument("--tier", choices=TIERS, help="default: what the flow's baseline records")
    add(parser, "limits")


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-f",
        "--filter",
        type=parsing.regex,
        metavar="REGEX",
        help="only the cases whose id contains a match",
    )


def add_flow_selection(parser: argparse.ArgumentParser) -> None:
    for short, name, text in (
        ("-b", "--backend", "every flow of these backends"),
        ("-l", "--flow", "these flows (default: every flow that is available)"),
    ):
        parser.add_argument(
            short, name, nargs="+", action="extend", default=[], metavar="NAME", help=text
        )
    add(parser, "plugins")


def add_execution(parser: argparse.ArgumentParser) -> None:
    add_reports(parser)
    add_workers(parser)
    add_processors(parser)
    add(parser, "min_sqnr", "lower_only", "artifact_dir", "cache_dir", "cache_size")
    parser.add_argument("--failed", type=Path, metavar="RESULTS",
                        help="only the cases that failed in this results file")  # fmt: skip


def add_quality(parser: argparse.ArgumentParser) -> None:
    add(parser, "min_metric", "min_top1")


def add_reports(parser: argparse.ArgumentParser) -> None:
    add(parser, "require_sharp")
    flag = parser.add_argument
    flag("-r", "--report", type=Path, metavar="FILE", help="the CSV")
    flag("--results", type=Path, metavar="FILE", help="the results, as JSON Lines")
    flag("--junit", type=Path, metavar="FILE", help="the results, as JUnit XML")
    flag("--require_run", action="store_true",
         help="exit 1 if a case is only lowered, or if none passes")  # fmt: skip
    flag("--max_failures", type=parsing.bounded(int, 1, 10**9), metavar="N",
         help="stop after N results that fail the run")  # fmt: skip


def add_workers(parser: argparse.ArgumentParser) -> None:
    add(parser, "flow_options", "pack", "seed", "stock", "guard", "faults")
    add(parser, "explore", "failing_inputs")
    add_isolation(parser)


def add_processors(parser: argparse.ArgumentParser) -> None:
    add(parser, "processor", "runtime", "threads", "memory_check", "soak")


def add_isolation(parser: argparse.ArgumentParser) -> None:
    add(parser, "jobs", "timeout", "memory_budget", "memory_limit", "segments", "start_method")
    add(parser, "executor", "executor_command", "keep_alive", "runtime_options")


def settings(args: argparse.Namespace, **stored: object) -> Settings:
    """Call it before any plugin is loaded. `stored` options serve where no flag is given."""
    flagged = {name: value for name, value in vars(args).items() if value not in (None, [])}
    given = stored | {name: value for name, value in flagged.items() if value is not False}
    free = machine.free_memory()
    given.setdefault("jobs", machine.default_jobs(machine.cores(), free))
    found = options.read(Settings, given)
    if found.lower_only and given.get("require_run"):
        raise UsageError("--lower_only runs nothing, and --require_run asks for a run. Keep one")
    budget = found.memory_budget or min(MODEL_GIB, free / 2**30)
    found = replace(found, model_jobs=machine.model_jobs(int(budget * 2**30)))
    if found.executor_command:
        found = replace(found, device=devices.asked(found))
    if not found.cache_dir:
        return found
    # It loads numpy, which must wait until threads are limited.
    from etconform.harness.cache import entries

    return replace(found, cache=entries.begin(found.cache_dir))


def for_cases(settings: Settings, cases: Iterable[AnyCase]) -> Settings:
    models = (c.whole_model or (isinstance(c, NamedCase) and c.is_users) for c in cases)
    return replace(settings, has_models=any(models))


def reports(args: argparse.Namespace) -> ReportPaths:
    return ReportPaths(args.report, args.results, args.junit, vars(args).get("choices_page"))


def watching(settings: Settings) -> contextlib.AbstractContextManager[None]:
    """Around loading code that lowering may rest on."""
    return watch.watching(bool(settings.cache))


def suites(settings: Settings) -> Suites:
    return Suites(settings.plugins, settings.limits)


def plan(args: argparse.Namespace, settings: Settings, workloads: Sequence[Workload]) -> Plan:
    if settings.cache:
        settings = replace(settings, cache=replace(settings.cache, dependencies=watch.so_far()))
    return Plan(
        tuple(workload for workload in workloads if workload.named_cases),
        for_cases(settings, (case for workload in workloads for case in workload.named_cases)),
        reports(args),
        require_run=args.require_run,
        require_pass=args.require_run,
        max_failures=args.max_failures,
    )


def take_positionals(args: argparse.Namespace, is_positional: Callable[[str], bool]) -> list[str]:
    """`-l` takes every word that follows it, so `check -l xnnpack model.py` needs mending."""
    taken: list[str] = []
    for words in (vars(args).get(key, []) for key in ("flow", "backend", "processor", "threads")):
        # The first is always the flag's own, though `recipes` is a suite too.
        taken += filter(is_positional, words[1:])
        words[1:] = itertools.filterfalse(is_positional, words[1:])
    # An interpreter is a path too.
    if words := vars(args).get("runtime"):
        moved = [word for word in words[1:] if is_positional(word) and not _is_a_python(word)]
        taken, words[1:] = taken + moved, [word for word in words[1:] if word not in moved]
    return taken


def _is_a_python(word: str) -> bool:
    path = Path(word)
    return (path / "bin/python").exists() or (
        path.name.startswith("python") and path.suffix != ".py"
    )


def names_flows(args: argparse.Namespace) -> bool:
    return bool(args.flow or args.backend)


def flows(
    args: argparse.Namespace,
    settings: Settings,
    suites: Collection[str | None] = (None,),
    must_run: bool = False,
) -> list[Flow]:
    """With neither `-l` nor `-b`, every available flow that suits. The others are named."""
    with watching(settings):
        registered = catalog.Flows(settings.plugins)
    if not (chosen := registered.named(args.flow, args.backend)):
        usual = {flow.name: flow for suite in suites for flow in registered.meant_for(suite)}
        chosen = [flow for flow in usual.values() if not flow.missing()]
        if missing := usual.keys() - {flow.name for flow in chosen}:
            print(f"Missing here, so not run: {', '.join(sorted(missing))}. See `etconform flows`.")
        chosen = _placeable(chosen, settings)
        if must_run and not (settings.lower_only or settings.executor_command):
            chosen = _runnable(chosen)
    with watching(settings):
        chosen = [flow.ready(settings.flow_options) for flow in chosen]
    return [catalog.executing(flow, settings) for flow in chosen]


def _placeable(usual: list[Flow], settings: Settings) -> list[Flow]:
    """Those that can run on the processors."""
    for name in set(settings.processor) - {cpu.NATIVE}:
        placing.launcher(known.PROCESSORS[name])
    for runtime in settings.runtime:
        placing.placed(NO_DELEGATE, cpu.Cpu(runtime=runtime.name), settings.runtime)
    placing_alone = replace(
        settings, executor=None, executor_command=(), keep_alive=False, lower_only=False, guard=None
    )
    kept = []
    for flow in usual:
        with contextlib.suppress(UsageError):
            kept.append(catalog.executing(flow, placing_alone))
    if left := [flow.name for flow in usual if flow not in kept]:
        print(f"Not run, since ExecuTorch's runtime does not run them there: {', '.join(left)}.")
    return kept or usual


def _runnable(usual: list[Flow]) -> list[Flow]:
    states = zip(usual, flow_states.of(usual), strict=True)
    if left := [flow.name for flow, (state, _) in states if state == flow_states.ONLY_LOWERS]:
        print(f"Left out, since they only lower here: {', '.join(left)}. See --lower_only.")
    return [flow for flow in usual if flow.name not in left] or usual


def one_flow(args: argparse.Namespace, settings: Settings) -> Flow:
    chosen = flows(args, settings) if names_flows(args) else []
    if len(chosen) != 1:
        raise UsageError("name one flow, with -l")
    return chosen[0]


def selected(
    named_cases: Sequence[NamedCase], args: argparse.Namespace, tier: Tier
) -> list[NamedCase]:
    tier = TIERS[args.tier] if args.tier else tier
    return [case for case in named_cases if case.tier <= tier and matches(case, args.filter)]


def matches(named_case: AnyCase, pattern: re.Pattern[str] | None) -> bool:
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


def named_by(pattern: re.Pattern[str] | None) -> set[str]:
    """The ids in a filter that `exactly` gave."""
    escaped = re.findall(r"(?:^|\|)\^([^|]+)\$(?=\||$)", pattern.pattern if pattern else "")
    return {re.sub(r"\\(.)", r"\1", case_id) for case_id in escaped}
