"""Makes an environment with another release of ExecuTorch, once."""

import importlib.metadata
import sys
import venv
from pathlib import Path

from etconform.harness.errors import UsageError
from etconform.harness.processors import installing

# What each was built with. Their wheels do not say, or give only a lower bound. Later ones pin it.
_TORCH = {"1.0": "2.9", "1.1": "2.10", "1.2": "2.11", "1.3": "2.12", "1.4": "2.13", "1.5": "2.14"}


def requirements(release: str) -> list[str]:
    torch = _TORCH.get(release.rpartition(".")[0])
    return [f"executorch=={release}", *([f"torch=={torch}.*"] if torch else [])]


def python_of(release: str) -> Path:
    """Only the first call needs the network."""
    folder = installing.root() / f"executorch-{release}-python{sys.version_info.minor}"
    python, ready = folder / "venv/bin/python", folder / "ready"
    if ready.exists() and python.exists():
        return python
    try:
        with installing.locked(folder):
            if not (ready.exists() and python.exists()):
                print(f"Installing executorch {release} in {folder}, once.", file=sys.stderr)
                ready.unlink(missing_ok=True)
                venv.create(folder / "venv", clear=True, symlinks=True)
                installing.run(
                    f"install executorch {release}",
                    # Else pip would take our own packages for that environment's.
                    "env", "-u", "PYTHONPATH", sys.executable, _pip(), f"--python={python}",
                    "install", "--quiet", "--no-compile", "--prefer-binary", *requirements(release),
                )  # fmt: skip
                ready.touch()
    except OSError as error:
        message = f"cannot install executorch {release}: {error}. Set {installing.FOLDER}"
        raise UsageError(message) from None
    return python


def _pip() -> str:
    """Even looking for its module turns off the distutils of setuptools, which a backend needs."""
    return str(importlib.metadata.distribution("pip").locate_file("pip"))
