import importlib.machinery
import importlib.util
import json
import os
import platform

import pytest

from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.processors import installing, packages
from etconform.harness.processors.toolchain import ARM_BUILD, Toolchain

ARM, NATIVE = Toolchain("aarch64"), Toolchain("x86_64")
LIBRARIES = ("", "_threadpool", "_etdump", "_kernels_optimized", "_kernels_quantized")


def touch(folder, *files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    return folder


def like_the_wheel(folder):
    return touch(folder, "include/executorch/a.h", *map("lib/libexecutorch{}.so".format, LIBRARIES))


def like_cmakes_install(folder):
    return touch(folder, "lib64/cmake/ExecuTorch/ExecuTorchTargets.cmake", "lib64/libexecutorch.a")


def rebuild(folder):
    os.utime(next(folder.glob("lib*/libexecutorch.*")), ns=(1, 1))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes an editable ExecuTorch of some version the installed one, and gives its folder."""
    monkeypatch.setattr(machine, "platform_name", lambda: "linux-x86_64")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setenv(installing.FOLDER, str(tmp_path / "tools"))
    monkeypatch.delenv(ARM_BUILD, raising=False)
    for tools in (ARM, NATIVE):
        touch(tools.compiler.parent, tools.compiler.name)
    package = like_the_wheel(tmp_path / "checkout/src/executorch")
    spec = importlib.machinery.ModuleSpec("executorch", None, is_package=True)
    # The checkout itself is on the path too, when Python starts in the folder above it.
    spec.submodule_search_locations = [
        str(touch(tmp_path / "checkout", "schema/program.fbs")),
        str(package),
        "__editable__.executorch-1.6.0.finder.__path_hook__",
    ]
    monkeypatch.setattr(importlib.util, "find_spec", {"executorch": spec}.get)
    metadata = touch(tmp_path / "site/executorch-0.dist-info", "METADATA")
    monkeypatch.syspath_prepend(metadata.parent)

    def install(version, **origin):
        (metadata / "METADATA").write_text(f"Name: executorch\nVersion: {version}\n")
        (metadata / "direct_url.json").write_text(json.dumps(origin))
        return package

    return install


def test_each_file_comes_from_the_entry_of_the_path_that_has_it(installed):
    package = installed("1.7.0+cff6f4d")
    assert NATIVE.missing() is None
    assert packages.folder_with("executorch", "lib/libexecutorch.so") == package
    assert packages.file_of("executorch", "schema/program.fbs").parents[1] == package.parents[1]
    with pytest.raises(UsageError, match=r"cpuinfo\.h of the package torch"):
        packages.file_of("torch", "include/cpuinfo.h")


@pytest.mark.parametrize("version", ["1.6.0", "1.6.0+cpu", "1.6.0+cu130"])
def test_a_release_runs_on_its_published_wheel(installed, version):
    installed(version)
    assert (packages.release(), ARM.missing()) == ("1.6.0", None)


@pytest.mark.parametrize(
    ("version", "origin"),
    [
        ("1.6.0+cff6f4d", {}),
        ("1.6.0a0+1234567", {}),
        ("1.7.0.dev20261201+cpu", {}),
        ("1.6.0", {"dir_info": {"editable": True}}),
        ("1.6.0", {"vcs_info": {"vcs": "git"}}),
    ],
)
def test_a_build_from_source_does_not_get_the_releases_runner(installed, version, origin):
    installed("1.6.0")
    ARM.runner.touch()
    assert ARM.install() == ARM.runner
    installed(version, **origin)
    with pytest.raises(UsageError, match=f"is no release.* set {ARM_BUILD}"):
        ARM.install()


@pytest.mark.parametrize("layout", [like_the_wheel, like_cmakes_install])
def test_a_named_build_has_a_runner_of_its_own_until_it_is_rebuilt(
    installed, layout, tmp_path, monkeypatch
):
    installed("1.6.0")
    of_the_release = ARM.runner
    monkeypatch.setenv(ARM_BUILD, str(layout(tmp_path / "arm")))
    assert ARM.runner != of_the_release
    installed("1.6.0+cff6f4d")
    before = ARM.runner
    assert (ARM.missing(), ARM.runner) == (None, before)
    rebuild(tmp_path / "arm")
    assert ARM.runner != before


def test_a_rebuilt_checkout_gets_a_new_runner(installed):
    package = installed("1.6.0+cff6f4d")
    before = NATIVE.runner
    rebuild(package)
    assert NATIVE.runner != before


def test_a_named_folder_that_is_no_build_is_refused(installed, tmp_path, monkeypatch):
    installed("1.6.0")
    monkeypatch.setenv(ARM_BUILD, str(tmp_path / "absent"))
    with pytest.raises(UsageError, match="absent has no include/executorch"):
        ARM.install()
