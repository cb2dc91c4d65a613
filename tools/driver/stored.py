"""Results files as commands use them: a run's first line, and reading."""

import datetime
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import etconform
from etconform.harness import machine, options
from etconform.harness.errors import UsageError
from etconform.harness.flow import Flow
from etconform.harness.options import Affects
from etconform.harness.plan import Plan
from etconform.harness.settings import Settings
from etconform.reporting.results import reading, slimming
from etconform.reporting.results.runs import Run, Unreadable
from etconform.tools.driver import fingerprint

# The options that have a key of their own in the format: each one's name, and its value when unset.
_KEYS: dict[str, tuple[str, object]] = {
    "seed": ("seed", 0),
    "flow_options": ("flow_options", {}),
    "limits": ("limits", {}),
    "stock": ("stock", False),
    "processors": ("processor", None),
    "threads": ("threads", None),
    "memory_check": ("memory_check", None),
    "guard": ("guard", None),
}


def header(plan: Plan) -> dict[str, Any]:
    settings = plan.settings
    packages = {name: machine.version(name) for name in ("executorch", "torch", "torchao")}
    for flow in (workload.flow for workload in plan.workloads if isinstance(workload.flow, Flow)):
        packages |= flow.versions()
    chosen = options.changed(settings, Affects.RESULTS)
    return {
        "planned": plan.planned,
        "versions": {
            "etconform": etconform.__version__,
            "python": platform.python_version(),
            **packages,
        },
        "platform": machine.platform_name(),
        "processor": machine.processor(),
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        **{key: chosen.get(name, unset) for key, (name, unset) in _KEYS.items()},
        "executor": settings.executor_name,
        # A command may hold a secret, and a path says nothing elsewhere. `code` has their digests.
        "options": {name: value for name, value in chosen.items() if not _is_local(name)},
        "shard": plan.shard and list(plan.shard),
        "plan": plan.selection,
        "code": fingerprint.of(plan) if settings.resumable else None,
    }


def options_of(header: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a stored run that can change a result, and were not the default."""
    if isinstance(chosen := header.get("options"), dict):
        return {
            n: v for n, v in chosen.items() if n in options.declared(Settings) and not _is_local(n)
        }
    found = {name: header[key] for key, (name, _) in _KEYS.items() if header.get(key)}
    return found | ({"executor": "cpp"} if header.get("executor") == "cpp" else {})


def _is_local(name: str) -> bool:
    return options.declared(Settings)[name].form.is_local


def read(path: Path, slim: bool = False) -> Run:
    """`slim` results take a fifth of the memory, and must not be changed or stored."""
    try:
        return reading.read(path, slimming.slim if slim else None)
    except Unreadable as error:
        raise UsageError(str(error)) from None
