"""The runtimes that `--runtime` names: releases of ExecuTorch, and other environments' own."""

import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from etconform.harness import machine
from etconform.harness.errors import UsageError

_RELEASE = re.compile(r"v?([1-9]\d{0,2}\.\d{1,3}\.\d{1,3})")
# Prints the version, and a digest that changes when the runtime is built again.
_ASK = """
import hashlib, importlib.metadata, importlib.util, pathlib
print(importlib.metadata.version("executorch"))
roots = map(pathlib.Path, importlib.util.find_spec("executorch").submodule_search_locations)
files = [f for r in roots for p in ("**/*.so", "**/*.dylib", "runtime/*.py") for f in r.glob(p)]
stamps = sorted((str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.exists())
print(hashlib.sha256(repr(stamps).encode()).hexdigest())
"""
_ASK_SECONDS = 60


@dataclass(frozen=True)
class Runtime:
    """
    Attributes:
        name: What results call it: a release's version, or a version and the user's environment.
        python: The interpreter of the user's environment. Without one, it is a release.
        build: A digest of that environment's libraries.
    """

    name: str
    python: str = ""
    build: str = ""

    def __str__(self) -> str:
        return self.python or self.name

    @property
    def version(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def label(self) -> str:
        """For a baseline, which names no folder of one machine."""
        return machine.without_commit(self.version) + ("" if self.name == self.version else "-own")

    @property
    def is_ours(self) -> bool:
        """Whether it is the release that etconform was installed beside."""
        return not self.python and self.name == machine.version("executorch")


def read(given: Iterable[object]) -> tuple[Runtime, ...]:
    found = list(dict.fromkeys(_one(str(word).strip()) for word in given))
    counts = Counter(runtime.name for runtime in found)
    return tuple(
        replace(one, name=f"{one.version} in {one.python}")
        if one.python and counts[one.name] > 1
        else one
        for one in found
    )


def named(name: str, known: Iterable[Runtime]) -> Runtime:
    """The one that a result names. A result may be anyone's, so it never gives an interpreter."""
    if found := next((runtime for runtime in known if runtime.name == name), None):
        return found
    if not _RELEASE.fullmatch(name):
        raise UsageError(f"these results came from executorch {name}: give it with --runtime")
    return _one(name)


def _one(word: str) -> Runtime:
    if release := _RELEASE.fullmatch(word):
        return Runtime(release[1])
    path = os.path.expanduser(word)
    python = shutil.which(os.path.join(path, "bin/python") if os.path.isdir(path) else path)
    if not python:
        raise UsageError(
            f"--runtime takes a release from 1.0.0 on, such as 1.4.1, or the Python of an "
            f"environment that has ExecuTorch. {word!r} is neither"
        )
    # Not resolved: an environment's interpreter is a link to one that lacks its packages.
    python = os.path.abspath(python)
    version, build = _asked(python)
    return Runtime(f"{version} in {Path(python).parent.parent.name or python}", python, build)


def _asked(python: str) -> tuple[str, str]:
    try:
        asked = subprocess.run(
            [python, "-E", "-c", _ASK], cwd="/", stdin=subprocess.DEVNULL,
            capture_output=True, text=True, errors="replace", timeout=_ASK_SECONDS,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"cannot start {python}: {error}") from None
    if asked.returncode or not (found := re.search(r"(?m)^(\d\S*)\n(\w+)$", asked.stdout)):
        last = asked.stderr.strip().rpartition("\n")[2] or "it printed no version"
        raise UsageError(f"{python} is not a Python that has ExecuTorch: {last}")
    return found[1], found[2]
