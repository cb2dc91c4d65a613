"""Runs programs on a Vulkan runtime that the user has built as a shared library."""

import ctypes
import functools
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from etconform.backends.vulkan import driver
from etconform.harness.errors import UsageError
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import GIVEN

BACKEND = "VulkanBackend"

# Those beside it say that every case only lowers.
_BASELINES = Path(__file__).resolve().parent / "baselines" / "library"


def fields(library: str) -> dict[str, Any]:
    """Those of a flow that `library=FILE` changes."""
    chosen = driver.chosen()
    if library != GIVEN:
        if not Path(library).expanduser().is_file():
            raise ValueError(f"the library {library!r} is not a file")
        library = str(Path(library).expanduser().absolute())
        chosen.check()
        _try_elsewhere(library)
    executor = PythonRuntime(
        BACKEND,
        chosen.name,
        chosen.libraries,
        delegate=partial(_load, library, chosen),
    )
    return {"executor": executor, "prepare": chosen.set_up, "baselines": _BASELINES}


def _try_elsewhere(library: str) -> None:
    """So a wrong file is refused before any case runs, even one that crashes as it loads."""
    # The bindings then import no torch.
    light = {"EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT": "executorch"}
    tried = subprocess.run(
        [sys.executable, "-P", "-m", __name__, library],
        env=os.environ | light | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    last_line = tried.stderr.strip().rpartition("\n")[2]
    if tried.returncode < 0:
        raise ValueError(f"{library} crashed as it was loaded. {last_line}".strip())
    if tried.returncode:
        raise ValueError(last_line)


@functools.cache
def _load(library: str, chosen: driver.Driver) -> Path:
    if library == GIVEN:
        raise UsageError("that run had a Vulkan runtime of its own. Add --flow_option library=FILE")
    if _is_registered():
        raise UsageError(f"this ExecuTorch has {BACKEND} already, so {library} would not be run")
    # Neither a replay nor the C++ runner calls the flow's `prepare`.
    chosen.set_up()
    try:
        ctypes.CDLL(library)
    except OSError as error:
        raise UsageError(f"cannot load the Vulkan runtime: {error}") from None
    if not _is_registered():
        raise UsageError(
            f"{library} does not register {BACKEND}. "
            "It must be linked to the libexecutorch.so of the installed ExecuTorch"
        )
    return Path(library)


def _is_registered() -> bool:
    return PythonRuntime(BACKEND).why_not() is None


if __name__ == "__main__":
    try:
        _load(sys.argv[1], driver.chosen())
    except UsageError as refusal:
        sys.exit(str(refusal))
