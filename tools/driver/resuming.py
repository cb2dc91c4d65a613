"""Goes on with a run from its results file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.plan import Batch, Plan
from etconform.harness.result import Result
from etconform.reporting.report import printable
from etconform.tools.driver import stored

_MUST_MATCH = ("seed", "platform", "flow_options", "limits", "executor", "shard",
               "processors", "threads", "memory_check")  # fmt: skip


def resumed(plan: Plan, header: Mapping[str, Any]) -> tuple[list[Batch], list[Result]]:
    """What is left to run, and the results that are kept, held to today's baselines."""
    assert plan.reports.results
    earlier = {(r.flow, r.case, r.cpu): r for r in _still_true(plan.reports.results, header)}
    left, kept = [], []
    for batch in plan.batches:
        assert isinstance(batch.flow, Flow)
        waiting = []
        for named_case in batch.named_cases:
            keys = [(batch.flow.name, named_case.id, cpu) for cpu in plan.settings.cpus]
            if not all(key in earlier for key in keys):
                waiting.append(named_case)
                continue
            for key in keys:
                plan.assess(batch, earlier[key])
                kept.append(earlier[key])
        if waiting:
            left.append(replace(batch, named_cases=waiting))
    return left, kept


def _still_true(path: Path, header: Mapping[str, Any]) -> list[Result]:
    """The file of another run is refused, since going on would overwrite it."""
    if not path.exists() or not path.stat().st_size:
        return []
    run = stored.read(path)
    for key in _MUST_MATCH:
        if run.header.get(key) != header[key]:
            difference = f"{key} {run.header.get(key)}, not {header[key]}"
            raise UsageError(f"cannot resume from {path}: its run had {difference}")
    code = run.header.get("code")
    code = code if isinstance(code, dict) else {}
    changed = [part for part, digest in header["code"].items() if code.get(part) != digest]
    # An edit to a suite or a plugin may itself change what is selected.
    if run.header.get("plan") != header["plan"] and not {"etconform", "plugins"} & {*changed}:
        raise UsageError(f"cannot resume from {path}: its run had other cases or flows")
    if changed:
        why = f"was made with other code ({', '.join(changed)})"
        why = why if code else "does not say what code made it"
        print(printable(f"{path} {why}, so everything runs again."))
        return []
    # Nothing was learnt from a broken case, and its cause may be gone.
    return [result for result in run.results if not result.broken]
