"""The runtimes that `--runtime` names: releases of ExecuTorch, and other environments' own."""

import functools
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from etconform.harness import machine
from etconform.harness.errors import UsageError

_RELEASE = re.compile(r"v?([1-9]\d{0,2}\.\d{1,3}\.\d{1,3})")
_ASK_VERSION = "import importlib.metadata as m; print(m.version('executorch'))"
_ASK_SECONDS = 60


@dataclass(frozen=True)
class Runtime:
    """
    Attributes:
        name: What results call it: its version, and its interpreter if another has that version.
        python: The interpreter of the user's environment. Without one, it is a release.
    """

    name: str
    python: str = ""

    def __str__(self) -> str:
        return self.python or self.name

    @property
    def version(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def is_ours(self) -> bool:
        """Whether it is the release that etconform was installed beside."""
        return not self.python and self.name == machine.version("executorch")


def read(given: Iterable[object]) -> tuple[Runtime, ...]:
    found = list(dict.fromkeys(_one(str(word).strip()) for word in given))
    counts = Counter(runtime.name for runtime in found)
    return tuple(
        replace(one, name=f"{one.name} at {one.python}")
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
    return Runtime(_version_in(python), python)


@functools.cache
def _version_in(python: str) -> str:
    try:
        asked = subprocess.run(
            [python, "-E", "-c", _ASK_VERSION], cwd="/", stdin=subprocess.DEVNULL,
            capture_output=True, text=True, errors="replace", timeout=_ASK_SECONDS,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"cannot start {python}: {error}") from None
    if asked.returncode or not (found := re.search(r"(?m)^\d\S*$", asked.stdout)):
        last = asked.stderr.strip().rpartition("\n")[2] or "it printed no version"
        raise UsageError(f"{python} is not a Python that has ExecuTorch: {last}")
    return found[0]
