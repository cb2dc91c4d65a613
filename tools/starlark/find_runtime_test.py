"""Bazel and Acme's Makefile find the C++ runtime of an ExecuTorch that is installed editable."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

# Through Bazel's links, to the source tree: it does not link a folder that it ignores.
HERE = Path(__file__).resolve().parent
MAKEFILE = HERE.parents[1] / "examples/acme/Makefile"
PLACEHOLDER = "__editable__.executorch-1.6.0+abc1234.finder.__path_hook__"
# As setuptools does it: a last entry of sys.path, whose hook gives portions of the namespace.
HOOK = """\
import sys
from importlib.machinery import ModuleSpec

class Finder:
    def find_spec(name, target=None):
        if name == "executorch":
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [{package!r}, {placeholder!r}]
            return spec

def hook(entry):
    if entry != {placeholder!r}:
        raise ImportError
    return Finder

sys.path_hooks.insert(0, hook)
sys.path.append({placeholder!r})
"""


def write(path: Path, text: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def package(tmp_path: Path) -> Path:
    """A checkout's package, with torch and what an older install left behind in another folder."""
    package, site = tmp_path / "checkout/src/executorch", tmp_path / "site"
    for name in "bundled_program_schema.fbs", "scalar_type.fbs":
        write(package / "devtools/bundled_program/schema" / name)
    write(package / "schema/program.fbs")
    write(package / "lib/libexecutorch.so")
    write(site / "executorch/lib/left_behind")
    write(site / "torch/__init__.py", "raise SystemExit('too slow to import')")
    write(site / "torch/include/cpuinfo.h")
    write(site / "sitecustomize.py", HOOK.format(package=str(package), placeholder=PLACEHOLDER))
    return package


@pytest.fixture
def python(package: Path, tmp_path: Path) -> Path:
    """An interpreter that has only those packages."""
    assert run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv").returncode == 0
    words = ["env", f"PYTHONPATH={tmp_path / 'site'}", str(tmp_path / "venv/bin/python")]
    write(python := tmp_path / "python", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    python.chmod(0o755)
    last = run(python, "-c", "import executorch; print(list(executorch.__path__)[-1])")
    assert last.stdout.strip() == PLACEHOLDER
    return python


def found_by(python: Path) -> dict:
    return json.loads(run(python, "-P", HERE / "find_runtime.py").stdout)


def link_command(python: Path) -> subprocess.CompletedProcess[str]:
    return run("make", "--dry-run", "--always-make", "-C", MAKEFILE.parent, f"PYTHON={python}")


def test_bazel_finds_each_file_where_it_is(python: Path, package: Path, tmp_path: Path) -> None:
    found = found_by(python)
    assert found["root"] == str(package)
    assert found["cpuinfo"] == str(tmp_path / "site/torch/include/cpuinfo.h")
    assert len(found["schemas"]) == 3
    assert all(file == str(package / name) for name, file in found["schemas"].items())


def test_the_makefile_links_to_the_checkout(python: Path, package: Path) -> None:
    assert f'-L"{package}/lib"' in link_command(python).stdout


def test_a_checkout_that_is_not_built_is_no_placeholder(python: Path, package: Path) -> None:
    (package / "lib/libexecutorch.so").unlink()
    assert Path(found_by(python)["root"]).is_dir()
    refused = link_command(python)
    assert refused.returncode and "has no ExecuTorch with lib/libexecutorch" in refused.stderr
