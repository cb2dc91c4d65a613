"""Tells runtime.bzl where an interpreter's ExecuTorch has its C++ files, as one line of JSON."""

import importlib.util
import json
import sys
from pathlib import Path

SCHEMAS = (
    "devtools/bundled_program/schema/bundled_program_schema.fbs",
    "devtools/bundled_program/schema/scalar_type.fbs",
    "schema/program.fbs",
)


def folders(package: str) -> list[Path]:
    """An editable install may have several, and lists a placeholder that is no folder."""
    spec = importlib.util.find_spec(package)
    entries = spec.submodule_search_locations if spec else None
    return [Path(entry) for entry in entries or () if Path(entry).is_dir()]


def file_of(package: str, name: str) -> str | None:
    files = (folder / name for folder in folders(package))
    return next((str(file) for file in files if file.exists()), None)


def main() -> None:
    roots = folders("executorch")
    if not roots:
        sys.exit(f"{sys.executable} has no package `executorch`.")
    built = [root for root in roots if any(root.glob("lib/libexecutorch.*"))]
    found = {
        "root": str((built or roots)[0]),
        "schemas": {name: file_of("executorch", name) for name in SCHEMAS},
        "cpuinfo": file_of("torch", "include/cpuinfo.h"),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
