"""Tests the tools/bazel launcher against stand-ins for Bazel and conda."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).absolute().with_name("bazel")
PINNED = (LAUNCHER.parents[1] / ".bazelversion").read_text().strip()
AWKWARD = ["test", "--test_filter=a  b", "", "*", "it's $HOME"]


def fake_bazel(name: str, version: str = PINNED) -> str:
    """A script that prints its name, then each argument on a line."""
    return f'''[[ $1 == --version ]] && echo "bazel {version}" && exit
printf '%s\\n' {name} "$@"'''


@dataclass(frozen=True)
class Machine:
    """A home folder, and a PATH with nothing but the basic commands."""

    home: Path

    def install(self, path: str, body: str) -> Path:
        script = self.home / path
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f"#!/usr/bin/env bash\n{body}\n")
        script.chmod(0o755)
        return script

    def install_conda(self, name: str, status: int = 0) -> None:
        real = self.install("package", fake_bazel("conda"))
        self.install(
            f"bin/{name}",
            f'''echo "$*" >>"$HOME/installs"
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin" && cp "{real}" "$2/bin/bazel-real"
exit {status}''',
        )

    def bazel(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [LAUNCHER, *arguments],
            env={"HOME": str(self.home), "PATH": str(self.home / "bin"), **variables},
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )


@pytest.fixture
def machine(tmp_path: Path) -> Machine:
    home = tmp_path / "a home"
    (home / "bin").mkdir(parents=True)
    for name in ["bash", "cp", "dirname", "false", "mkdir", "readlink", "rm", "touch", "tr"]:
        (home / "bin" / name).symlink_to(str(shutil.which(name)))
    return Machine(home)


@pytest.mark.parametrize("name", ["bazel", "bazelisk"])
def test_arguments_reach_the_bazel_on_path_intact(machine: Machine, name: str) -> None:
    machine.install(f"bin/{name}", fake_bazel(name))
    assert machine.bazel(*AWKWARD).stdout.splitlines() == [name, *AWKWARD]


def test_the_exit_status_is_bazels(machine: Machine) -> None:
    machine.install("bin/bazel", fake_bazel("path") + "\nexit 3")
    assert machine.bazel("test").returncode == 3


def test_the_bazel_that_called_the_launcher_comes_first(machine: Machine) -> None:
    machine.install("bin/bazel", fake_bazel("path"))
    real = machine.install("real", fake_bazel("real"))
    assert machine.bazel("info", BAZEL_REAL=str(real)).stdout.split() == ["real", "info"]


@pytest.mark.parametrize(("version", "chosen"), [(PINNED, "real"), ("6.0.0", "conda")])
def test_a_wrapper_that_calls_the_launcher_does_not_loop(
    machine: Machine, version: str, chosen: str
) -> None:
    real = machine.install("real", fake_bazel("real", version))
    machine.install("bin/bazel", f'BAZEL_REAL="{real}" exec "{LAUNCHER}" "$@"')
    machine.install_conda("conda")
    assert machine.bazel("info").stdout.split()[0] == chosen


def test_condas_own_script_is_bypassed(machine: Machine) -> None:
    machine.install("bin/bazel", fake_bazel("script", f"{PINNED}- (@non-git)"))
    machine.install("bin/bazel-real", fake_bazel("real"))
    (machine.home / "conda-meta").mkdir()
    unpacked = machine.home.resolve() / "share/bazel/install/0123"
    unpacked.mkdir(parents=True)
    expected = ["real", f"--install_base={unpacked}", *AWKWARD]
    assert machine.bazel(*AWKWARD).stdout.splitlines() == expected


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_the_pinned_version_is_installed_once(machine: Machine, installer: str) -> None:
    machine.install("bin/bazel", fake_bazel("other", f"{PINNED}0"))
    machine.install_conda(installer)
    for _ in range(2):
        name, _root, *arguments = machine.bazel(*AWKWARD).stdout.splitlines()
        assert (name, arguments) == ("conda", AWKWARD)
    [install] = (machine.home / "installs").read_text().splitlines()
    assert install.endswith(f"--channel conda-forge bazel=={PINNED}")


def test_a_failed_install_is_not_used(machine: Machine) -> None:
    machine.install_conda("conda", status=1)
    assert [machine.bazel("info").returncode for _ in range(2)] == [1, 1]


def test_with_no_installer_it_says_what_to_install(machine: Machine) -> None:
    result = machine.bazel("info")
    assert result.returncode == 1
    assert "install micromamba, mamba or conda" in result.stderr
    assert f"Bazel {PINNED}" in result.stderr
