"""Goes on with a run from its results file."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness import options
from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Plan, Workload
from etconform.harness.result import Result
from etconform.harness.running import runner
from etconform.harness.settings import Settings
from etconform.harness.workers.isolation import Send
from etconform.reporting.report import printable
from etconform.tools.driver import fingerprint, stored


def resumed(plan: Plan, header: Mapping[str, Any]) -> tuple[list[Workload], list[Result]]:
    """What is left to run, and the results that are kept, held to today's baselines."""
    assert plan.reports.results
    earlier: dict[str, list[Result]] = {}
    for result in _still_true(plan.reports.results, header):
        earlier.setdefault(result.case, []).append(result)
    left, kept = [], []
    for workload in plan.workloads:
        done = _done(workload, earlier, plan.settings)
        for result in (result for results in done.values() for result in results):
            plan.assess(workload, result)
            kept.append(result)
        if waiting := [case for case in workload.named_cases if case.id not in done]:
            left.append(replace(workload, named_cases=waiting))
    return left, kept


def _done(
    workload: Workload, earlier: Mapping[str, Sequence[Result]], settings: Settings
) -> dict[str, list[Result]]:
    """By case. A user's own export may take its program from anywhere, so it always runs again."""
    flow, done = workload.flow, dict[str, list[Result]]()
    if not isinstance(flow, Flow) or flow.export:
        return done
    for case in workload.named_cases:
        results = [r for r in earlier.get(case.id, ()) if r.flow == flow.name]
        if {result.cpu for result in results} >= set(settings.cpus):
            done[case.id] = results
    named = (case for case in workload.named_cases if isinstance(case, NamedCase))
    if outside := [c for c in named if c.is_outside and c.id in done]:
        for case, digest in zip(outside, _tensors(outside, workload, settings), strict=True):
            if not digest or any(result.tensors_sha256 != digest for result in done[case.id]):
                print(printable(f"{case.id} may have other tensors now, so it runs again."))
                del done[case.id]
    return done


def _tensors(
    cases: Sequence[NamedCase], workload: Workload, settings: Settings
) -> list[str | None]:
    """Their weights and inputs may come from any file, so they are built again."""
    work = functools.partial(_send_tensors, cases, settings)
    with (
        contextlib.suppress(runner.Lost),
        contextlib.closing(runner.supervise(work, workload.flow, settings)) as messages,
    ):
        return list(next(messages))
    return [None] * len(cases)


def _send_tensors(cases: Sequence[NamedCase], settings: Settings, flow: Flow, send: Send) -> None:
    from etconform.harness.diagnose import driver, experiments
    from etconform.harness.scheduling import host

    host.start(flow, settings, cases, warm=False)
    send(driver.drive(experiments.tensors_of(cases, flow, settings), settings, lambda: send(None)))


def _still_true(path: Path, header: Mapping[str, Any]) -> list[Result]:
    """The file of another run is refused, since going on would overwrite it."""
    if not path.exists() or not path.stat().st_size:
        return []
    run, table = stored.read(path), options.declared(Settings)
    then, now = (
        stored.options_of(side) | {key: side.get(key) for key in ("platform", "executor", "shard")}
        for side in (run.header, header)
    )
    differing = [name for name in {**then, **now} if then.get(name) != now.get(name)]
    for name in differing:
        if name not in table or table[name].other_run:
            unset = table[name].form.plain(table[name].default) if name in table else None
            difference = f"{name} {then.get(name, unset)}, not {now.get(name, unset)}"
            raise UsageError(f"cannot resume from {path}: its run had {difference}")
    code = run.header.get("code")
    code = code if isinstance(code, dict) else {}
    changed = [part for part, digest in header["code"].items() if code.get(part) != digest]
    if run.header.get("plan") != header["plan"] and not {*fingerprint.OF_CASES} & {*changed}:
        raise UsageError(f"cannot resume from {path}: its run had other cases or flows")
    if not code:
        why = "does not say what code made it"
    elif changed:
        why = f"was made with other code ({', '.join(changed)})"
    elif differing:
        why = f"was made with other options ({', '.join(differing)})"
    else:
        # Nothing was learnt from a broken case, and its cause may be gone.
        return [result for result in run.results if not result.broken]
    print(printable(f"{path} {why}, so everything runs again."))
    return []
