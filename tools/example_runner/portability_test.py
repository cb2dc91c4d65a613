"""The runner's CMake project, and its sources against other C libraries than glibc."""

import subprocess
import sys
from pathlib import Path

import pytest

from etconform.harness.processors import packages
from etconform.harness.processors.toolchain import Toolchain

PROJECT = Path(__file__).absolute().parent
WHEEL = packages.file_of("executorch", "lib/libexecutorch.so").parents[1]
HEADERS = [WHEEL / "include", WHEEL / "include/executorch/runtime/core/portable_type/c10"]
NEED_SCHEMAS = ("bundled.cc", "fenced_program.cc")

# As ExecuTorch's Android install has its llama:: kernels: an archive that nothing keeps linked.
STATIC_PACKAGE = """
set(EXECUTORCH_INCLUDE_DIRS {headers})
foreach(name executorch executorch_core executorch_backends extension_module_static {tensor})
  add_library(${{name}} INTERFACE IMPORTED)
  target_link_libraries(${{name}} INTERFACE {wheel}/lib/libexecutorch.so)
  target_compile_definitions(${{name}} INTERFACE C10_USING_CUSTOM_GENERATED_MACROS)
endforeach()
add_library(custom_ops STATIC {folder}/kernel.cc)
target_include_directories(custom_ops PRIVATE ${{EXECUTORCH_INCLUDE_DIRS}})
target_link_libraries(custom_ops PRIVATE executorch)
"""
KERNEL = """
#include <executorch/runtime/kernel/operator_registry.h>
using namespace executorch::runtime;
static auto registered = register_kernel(Kernel("test::kept.out", nullptr));
"""


def run(*words, status=0):
    ended = subprocess.run(words, capture_output=True, text=True)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


def configure(folder, status=0, **settings):
    words = ["-GNinja", "-S", PROJECT, "-B", folder, *(f"-D{k}={v}" for k, v in settings.items())]
    return " ".join(run(sys.executable, "-m", "cmake", *words, status=status).split())


def built(folder, **settings):
    configure(folder, **settings)
    run(sys.executable, "-m", "cmake", "--build", folder)
    return folder / "example_runner"


def static_install(folder, tensor="extension_tensor"):
    config = folder / "lib/cmake/ExecuTorch/executorch-config.cmake"
    config.parent.mkdir(parents=True)
    headers = " ".join(map(str, HEADERS))
    config.write_text(
        STATIC_PACKAGE.format(headers=headers, tensor=tensor, wheel=WHEEL, folder=folder)
    )
    (folder / "kernel.cc").write_text(KERNEL)
    return folder


@pytest.mark.parametrize("target", ["aarch64-linux-musl", "x86_64-linux-musl", "aarch64-macos"])
def test_it_compiles_with_clang_and_no_glibc(target, tmp_path, monkeypatch):
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path))
    sources = [path for path in sorted(PROJECT.glob("*.cc")) if path.name not in NEED_SCHEMAS]
    (tmp_path / "whole.cc").write_text("".join(f'#include "{path}"\n' for path in sources))
    (tmp_path / "cpuinfo.h").symlink_to(packages.file_of("torch", "include/cpuinfo.h"))
    run(
        sys.executable, "-m", "ziglang", "c++", f"--target={target}", "-std=c++20", "-O0", "-g0",
        "-fno-sanitize=all", "-w", "-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_USE_THREADPOOL",
        *(f"-I{folder}" for folder in (PROJECT.parents[1], tmp_path, *HEADERS)),
        "-c", tmp_path / "whole.cc", "-o", tmp_path / "whole.o",
    )  # fmt: skip
    assert b"RunFolder" in (tmp_path / "whole.o").read_bytes()


def test_the_least_that_it_needs_is_the_wheel(tmp_path):
    runner = built(tmp_path, EXECUTORCH_PREFIX=WHEEL)
    assert "XnnpackBackend" in run(runner, "-list_delegates").split()
    kernels = set(run(runner, "-list_kernels").split())
    assert {"aten::add.out", "quantized_decomposed::add.out"} <= kernels
    assert "manifest.txt" in run(runner, tmp_path, status=2)
    assert (tmp_path / "device.txt").read_text().startswith("platform linux-")
    assert "without bundled programs" in run(runner, status=2)


def test_with_flatbuffers_and_cpuinfo_it_does_all(tmp_path, monkeypatch):
    tools = Toolchain("aarch64")
    tools.install()
    runner = built(
        tmp_path,
        EXECUTORCH_PREFIX=WHEEL,
        FLATBUFFERS_PREFIX=tools.folder / "conda",
        CPUINFO_HEADER=packages.file_of("torch", "include/cpuinfo.h"),
    )
    assert "cannot read model_bundled.bpte" in run(runner, status=2)
    (tmp_path / "manifest.txt").write_text("format 1\nmethod forward\n")
    (tmp_path / "program.pte").write_bytes(bytes(64))
    assert "loading the program" in run(runner, f"-serve={tmp_path}", "-fence", status=10)
    monkeypatch.setenv("ETCONFORM_X86_LEVEL", "sse4")
    assert run(runner, "-list_features").split() == ["sse4_1"]


def test_static_kernels_survive_the_link(tmp_path, monkeypatch):
    runner = built(tmp_path / "out", EXECUTORCH_PREFIX=static_install(tmp_path))
    assert "test::kept.out" in run(runner, "-list_kernels").split()
    # It cannot be held to a level, so it must not claim one.
    monkeypatch.setenv("ETCONFORM_X86_LEVEL", "sse4")
    assert not run(runner, "-list_features")


def test_an_unfit_install_is_refused(tmp_path):
    assert "is not an installed" in configure(tmp_path / "out", 1, EXECUTORCH_PREFIX=tmp_path)
    static_install(tmp_path, tensor="")
    assert "EXTENSION_TENSOR=ON" in configure(tmp_path / "out", 1, EXECUTORCH_PREFIX=tmp_path)
