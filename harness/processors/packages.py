"""What the installed ExecuTorch is, a release or a build from source, and where its files are."""

import importlib.metadata
import json
import re
from pathlib import Path

from etconform.harness import machine
from etconform.harness.errors import UsageError

# A release's local part names an accelerator. That of a build from source is its commit.
_RELEASE = re.compile(r"[\d.]+(rc\d+|\.post\d+)?(\+(cpu|xpu|cu\d+|rocm[\d.]+))?")


def version() -> str:
    return machine.version("executorch") or "unknown"


def release() -> str | None:
    """The version of the published wheel that has the same sources, if there is one."""
    if _RELEASE.fullmatch(version()) and not _is_from_checkout():
        return version().partition("+")[0]
    return None


def folder_with(package: str, file: str) -> Path | None:
    entries = machine.package_folders(package)
    return next((entry.resolve() for entry in entries if (entry / file).exists()), None)


def file_of(package: str, file: str) -> Path:
    if not (folder := folder_with(package, file)):
        raise UsageError(f"the runner is built from {file} of the package {package}: it is missing")
    return folder / file


def _is_from_checkout() -> bool:
    """A build can be given any version, but the installer notes where it came from."""
    try:
        origin = importlib.metadata.distribution("executorch").read_text("direct_url.json")
        return bool({"dir_info", "vcs_info"} & set(json.loads(origin or "{}")))
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return False
