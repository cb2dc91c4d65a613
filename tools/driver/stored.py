"""Results files as commands use them: a run's first line, and reading."""

import datetime
import platform
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import etconform
from etconform.harness import machine
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.harness.plan import Plan, RunOptions
from etconform.reporting.results import reading, slimming
from etconform.reporting.results.runs import Run, Unreadable
from etconform.tools.driver import fingerprint


def header(plan: Plan) -> dict[str, Any]:
    options = plan.options
    packages = {name: machine.version(name) for name in ("executorch", "torch", "torchao")}
    for flow in (batch.flow for batch in plan.batches if isinstance(batch.flow, Flow)):
        packages |= flow.versions()
    return {
        "seed": options.seed,
        "planned": plan.planned,
        "versions": {
            "etconform": etconform.__version__,
            "python": platform.python_version(),
            **packages,
        },
        "platform": machine.platform_name(),
        "processor": machine.processor(),
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "flow_options": dict(options.flow_options),
        "limits": options.limits.changed(),
        "stock": options.stock,
        "executor": options.executor,
        "processors": list(options.processors) if list(options.processors) != [NATIVE] else None,
        "threads": list(options.threads) or None,
        "memory_check": options.memory_check or None,
        "guard": options.guard,
        "shard": plan.shard and list(plan.shard),
        "plan": plan.selection,
        # Only such a file can be resumed.
        "code": fingerprint.of(plan) if plan.selection and plan.reports.results else None,
    }


def options_of(header: Mapping[str, Any], given: RunOptions) -> RunOptions:
    """Those of a stored run, and `given` for what it does not record."""
    return replace(
        given,
        seed=header.get("seed") or 0,
        flow_options=header.get("flow_options") or {},
        limits=Limits(**(header.get("limits") or {})),
        stock=bool(header.get("stock")),
        executor=given.executor or header.get("executor"),
        threads=header.get("threads") or (),
        memory_check=bool(header.get("memory_check")),
        guard=header.get("guard"),
    )


def read(path: Path, slim: bool = False) -> Run:
    """`slim` results take a fifth of the memory, and must not be changed or stored."""
    try:
        return reading.read(path, slimming.slim if slim else None)
    except Unreadable as error:
        raise UsageError(str(error)) from None
