"""Results files as commands use them: a run's first line, reading, and resuming."""

import argparse
import datetime
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import etconform
from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.result import Result
from etconform.harness.settings import Settings
from etconform.reporting.results import reading
from etconform.reporting.results.runs import Run, Unreadable
from etconform.tools.cli.flags import limits

_MUST_MATCH = (
    "seed",
    "versions",
    "platform",
    "flow_options",
    "limits",
    "executor",
    "shard",
    "plan",
)


def describe_run(
    args: argparse.Namespace, settings: Settings, planned: int, plan: str | None
) -> dict[str, Any]:
    shard, executor = getattr(args, "shard", None), vars(args).get("executor")
    return {
        "seed": settings.seed,
        "planned": planned,
        **describe_machine(),
        "flow_options": dict(args.flow_option),
        "limits": limits(args).changed(),
        "stock": settings.stock,
        "executor": "command" if args.executor_command else "cpp" if executor == "cpp" else None,
        "shard": shard and list(shard),
        "plan": plan,
    }


def describe_machine() -> dict[str, Any]:
    packages = {name: machine.version(name) for name in ("executorch", "torch", "torchao")}
    return {
        "versions": {
            "etconform": etconform.__version__,
            "python": platform.python_version(),
            **packages,
        },
        "platform": machine.platform_name(),
        "processor": machine.processor(),
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    }


def read(path: Path) -> Run:
    try:
        return reading.read(path)
    except Unreadable as error:
        raise UsageError(str(error)) from None


def resumable(path: Path, header: Mapping[str, Any]) -> dict[tuple[str, str], Result]:
    """The results, by flow and case, of an earlier attempt at the run that `header` describes."""
    if not path.exists() or not path.stat().st_size:
        return {}
    run = read(path)
    for key in _MUST_MATCH:
        if run.header.get(key) != header[key]:
            values = f" {run.header.get(key)}, not {header[key]}"
            difference = "other cases or flows" if key == "plan" else key + values
            raise UsageError(f"cannot resume from {path}: its run had {difference}")
    # Nothing was learnt from a broken case, and its cause may be gone.
    return {(result.flow, result.case): result for result in run.results if not result.broken}
