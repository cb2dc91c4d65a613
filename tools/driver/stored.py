"""Results files as commands use them: a run's first line, and reading."""

import datetime
import platform
from pathlib import Path
from typing import Any

import etconform
from etconform.harness import machine
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.plan import Plan
from etconform.reporting.results import reading
from etconform.reporting.results.runs import Run, Unreadable
from etconform.tools.driver import fingerprint


def header(plan: Plan) -> dict[str, Any]:
    options = plan.options
    packages = {name: machine.version(name) for name in ("executorch", "torch", "torchao")}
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


def read(path: Path) -> Run:
    try:
        return reading.read(path)
    except Unreadable as error:
        raise UsageError(str(error)) from None
