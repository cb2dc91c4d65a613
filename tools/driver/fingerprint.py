"""Digests of the code that makes a run's results, for `--resume`."""

import importlib.metadata
import pkgutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import etconform
from etconform.harness.case import NamedCase
from etconform.harness.dependencies import scan, states
from etconform.harness.plan import Plan
from etconform.tools.driver import catalog

# An edit to these may change what is selected.
OF_CASES = ("etconform", "plugins", "cases")


def of(plan: Plan) -> dict[str, str]:
    """A digest for each part, so that a change can be named."""
    entry_points = importlib.metadata.entry_points(group=catalog.ENTRY_POINT_GROUP)
    packages = (entry.module.partition(".")[0] for entry in entry_points)
    plugins = [path for name in packages for path in scan.places_of_module(name)]
    executors = (getattr(workload.flow, "executor", None) for workload in plan.workloads)
    words = [word for executor in executors for word in getattr(executor, "words", ())]
    files_of_flows = {n for one in plan.workloads for n in getattr(one.flow, "file_options", ())}
    words += [path for name, path in plan.settings.flow_options.items() if name in files_of_flows]
    cases = (case for workload in plan.workloads for case in workload.named_cases)
    files = {case.file for case in cases if isinstance(case, NamedCase) and case.file}
    found, settings = scan.Scan(), plan.settings
    programs = found.sources(map(Path, scan.files_in_command(words)), users=True)
    return {
        "etconform": _digest(found.sources(_our_folders(), users=False), etconform.__version__),
        "plugins": _digest(found.sources([*plugins, *settings.plugins], users=True)),
        "cases": _digest(found.sources(sorted(files), users=True)),
        "executor": _digest(programs, *settings.executor_command, *map(repr, settings.runtime)),
        "packages": _digest(found.packages(), *states.installed_versions()),
    }


def _digest(dependencies: Iterable[tuple[str, str]], *more: str) -> str:
    named = [(name, states.state(dependency)) for name, dependency in dependencies]
    return states.digest([named, more])[:16]


def _our_folders() -> Iterator[Path]:
    for folder in etconform.__path__:
        yield from (Path(folder, i.name) for i in pkgutil.iter_modules([folder]) if i.ispkg)
