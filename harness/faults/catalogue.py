"""A catalogue is a folder with one file for each fault. That file is its reproducer too."""

import functools
import importlib.util
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.faults.fault import Fault


def faults(folders: Iterable[Path]) -> list[Fault]:
    """Those that the installed ExecuTorch may have."""
    # A replay, which may have few packages, never comes here.
    from packaging.version import Version

    installed = Version(machine.version("executorch") or "0")
    listed = (fault for folder in folders for fault in by_file(folder).values())
    return [f for f in listed if not f.fixed_in or installed.release < Version(f.fixed_in).release]


@functools.cache
def by_file(folder: Path) -> dict[Path, Fault]:
    paths = sorted(path for path in folder.glob("*.py") if not path.name.startswith(("_", ".")))
    return {path: _read(path) for path in paths}


def _read(path: Path) -> Fault:
    spec = importlib.util.spec_from_file_location(f"etconform_fault_{path.stem}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise UsageError(f"cannot load the fault {path}: {type(error).__name__}: {error}") from None
    fault = getattr(module, "FAULT", None)
    if not isinstance(fault, Fault) or not (module.__doc__ or "").strip():
        raise UsageError(f"{path} must start with a docstring, and define FAULT, a Fault")
    if not path.stem.isidentifier():
        raise UsageError(f"the name of {path} may have only letters, digits and underscores")
    summary = " ".join(str(module.__doc__).strip().partition("\n\n")[0].split())
    return replace(fault, name=path.stem, summary=summary)
