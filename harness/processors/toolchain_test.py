import pytest

from etconform.harness.errors import UsageError
from etconform.harness.processors import toolchain


def test_a_folder_that_is_no_ndk_is_named(tmp_path):
    with pytest.raises(UsageError, match="is not an Android NDK"):
        toolchain.build_for_android(tmp_path, tmp_path, tmp_path / "runner")


def test_a_static_build_of_executorch_is_refused_before_anything_is_installed(tmp_path):
    compiler = tmp_path / "toolchains/llvm/prebuilt/any/bin/aarch64-linux-android28-clang++"
    for folder in (compiler.parent, tmp_path / "include/executorch"):
        folder.mkdir(parents=True)
    compiler.touch()
    with pytest.raises(UsageError, match=r"has no lib/libexecutorch\.so"):
        toolchain.build_for_android(tmp_path, tmp_path, tmp_path / "runner")
