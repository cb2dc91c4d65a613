"""Describes the interpreter that runs it to a repository rule, as one line of JSON.

It runs before every Bazel command that has ETCONFORM_PYTHON, so it imports no package.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import sys
from collections.abc import Iterable, Iterator

# People build and edit these in place, which changes no package's record of its files.
EDITED_IN_PLACE = ("executorch", "torch", "torchao")


def locations(package: str) -> list[str]:
    """Every folder that a package imports from."""
    spec = importlib.util.find_spec(package)
    found = list(spec.submodule_search_locations or ()) if spec else []
    # An editable install may map subpackages and built modules to other folders, in a finder
    # that its .pth file has imported: setuptools' first, then scikit-build-core's.
    mappings = [
        getattr(module, "MAPPING", {})
        for name, module in sys.modules.items()
        if name.startswith("__editable__")
    ]
    mappings += [getattr(finder, "known_source_files", {}) for finder in sys.meta_path]
    for mapping in mappings:
        found += [path for name, path in mapping.items() if name.partition(".")[0] == package]
    return found


def files(paths: Iterable[str], visited: set[tuple[int, int]]) -> Iterator[str]:
    """A line for each file under `paths`. An editable ExecuTorch is a folder of links."""
    for path in sorted(paths):
        try:
            status = os.stat(path)
            names = os.listdir(path) if os.path.isdir(path) else None
        except OSError:
            continue  # What cannot be read cannot be imported either.
        if names is None:
            yield f"{path} {status.st_size} {status.st_mtime_ns}"
        elif (status.st_dev, status.st_ino) not in visited:
            visited.add((status.st_dev, status.st_ino))
            wanted = [name for name in names if name != "__pycache__" and name[0] != "."]
            yield from files((os.path.join(path, name) for name in wanted), visited)


def fingerprint() -> str:
    """Changes when any package is installed or removed, or a file of ExecuTorch's changes."""
    lines = sorted(
        package.read_text("RECORD") or package.read_text("PKG-INFO") or ""
        for package in importlib.metadata.distributions()
    )
    for package in EDITED_IN_PLACE:
        lines += files(locations(package), set())
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest()


def main() -> None:
    if not locations("executorch"):
        sys.exit("It has no package `executorch`. PYTHONPATH is not read: install it there.")
    found = {"version": sys.version, "path": [entry for entry in sys.path if entry]}
    if "--fingerprint" in sys.argv:
        found["fingerprint"] = fingerprint()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
