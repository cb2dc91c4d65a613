"""The fingerprint of an ETCONFORM_PYTHON decides whether Bazel trusts a cached result."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PROBE = Path(__file__).with_name("probe.py")


def write(path: Path, text: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def probe(site: Path) -> subprocess.CompletedProcess[str]:
    """Runs the probe in an interpreter whose only packages are those in `site`."""
    code = (
        "import runpy, site, sys; site.addsitedir(sys.argv[1]);"
        "runpy.run_path(sys.argv[2], run_name='__main__')"
    )
    command = [sys.executable, "-ISB", "-c", code, str(site), str(PROBE), "--fingerprint"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def fingerprint(site: Path) -> str:
    return json.loads(probe(site).stdout)["fingerprint"]


@pytest.fixture(params=["wheel", "links", "finder"])
def exir(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """Installs an `executorch.exir` into `tmp_path / "site"` in one of three ways."""
    site = tmp_path / "site"
    folder = site / "executorch/exir" if request.param == "wheel" else tmp_path / "checkout/exir"
    write(folder / "passes.py", "x = 1")
    if request.param == "links":
        package = tmp_path / "checkout/src/executorch"
        package.mkdir(parents=True)
        (package / "exir").symlink_to(folder)
        (folder / "loop").symlink_to(package)
        write(site / "executorch.pth", str(package.parent))
    elif request.param == "finder":
        write(site / "__editable___et.py", f"MAPPING = {{'executorch.exir': {str(folder)!r}}}")
        write(site / "executorch.pth", "import __editable___et")
    return folder


def test_an_edit_changes_the_fingerprint(exir: Path, tmp_path: Path) -> None:
    before = fingerprint(tmp_path / "site")
    write(exir / "passes.py", "x = 2")
    assert fingerprint(tmp_path / "site") != before


def test_a_new_file_changes_the_fingerprint(exir: Path, tmp_path: Path) -> None:
    before = fingerprint(tmp_path / "site")
    write(exir / "more/passes.py")
    assert fingerprint(tmp_path / "site") != before


def test_bytecode_does_not(exir: Path, tmp_path: Path) -> None:
    before = fingerprint(tmp_path / "site")
    write(exir / "__pycache__/passes.pyc")
    assert fingerprint(tmp_path / "site") == before


def test_another_package_changes_the_fingerprint(tmp_path: Path) -> None:
    write(tmp_path / "executorch/version.py")
    before = fingerprint(tmp_path)
    write(tmp_path / "numpy-2.0.dist-info/RECORD", "numpy/__init__.py,,")
    assert fingerprint(tmp_path) != before


def test_an_interpreter_without_executorch_is_refused(tmp_path: Path) -> None:
    result = probe(tmp_path)
    assert result.returncode == 1
    assert "no package `executorch`" in result.stderr
