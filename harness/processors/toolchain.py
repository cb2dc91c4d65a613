"""Builds the C++ runner on first use, for Arm or for this machine, with tools that it installs."""

import contextlib
import fcntl
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.flow import Missing

FOLDER = "ETCONFORM_TOOLS"

_GCC = "14.3.0"
_FLATBUFFERS = "flatbuffers==25.2.10"
_PACKAGES = {
    "aarch64": [
        f"gxx_impl_linux-aarch64=={_GCC}",
        "sysroot_linux-aarch64==2.28",
        # Older releases show a program the host's /proc/cpuinfo.
        "qemu-execve-aarch64==10.2.2",
        _FLATBUFFERS,
    ],
    "x86_64": [f"gxx_impl_linux-64=={_GCC}", "sysroot_linux-64==2.28", _FLATBUFFERS],
}
_LIBRARIES = ("", "_threadpool", "_etdump", "_kernels_optimized", "_kernels_quantized")
_DELEGATES = ("_backend_xnnpack", "_backend_openvino", "_backend_qnn")
_DEFINES = ("C10_USING_CUSTOM_GENERATED_MACROS", "ET_EVENT_TRACER_ENABLED", "ET_USE_THREADPOOL")
_SCHEMAS = (
    "devtools/bundled_program/schema/bundled_program_schema.fbs",
    "devtools/bundled_program/schema/scalar_type.fbs",
    "schema/program.fbs",
)
_ANDROID = "aarch64-linux-android28"
_ROOT = Path(__file__).parents[2]
_INSTALLERS = ("micromamba", "mamba", "conda")


@dataclass(frozen=True)
class Toolchain:
    """Of one architecture, as `platform.machine` names it."""

    architecture: str

    @property
    def folder(self) -> Path:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etconform")
        root = Path(os.environ.get(FOLDER) or cache).absolute()
        return root / f"{self.architecture}-{_digest(*_PACKAGES[self.architecture])}"

    @property
    def runner(self) -> Path:
        """Its name changes with all that it is made of."""
        sources = (path.read_text(encoding="utf-8") for path in _sources("*.cc", "*.h"))
        return self.folder / f"example_runner-{_digest(str(self._runtime), _version(), *sources)}"

    @property
    def compiler(self) -> Path:
        return self.folder / f"conda/bin/{self._triple}-g++"

    def emulator(self, model: str) -> list[str]:
        qemu = self.folder / f"conda/bin/qemu-execve-{self.architecture}"
        return [str(qemu), "-cpu", model, "-L", str(self.folder / f"conda/{self._triple}/sysroot")]

    def missing(self) -> Missing | None:
        """What stands in the way of `install`."""
        if machine.platform_name() != "linux-x86_64":
            return Missing("its tools are for x86-64 Linux", "Use --executor_command and a device.")
        if not (_package("executorch") / "lib/libexecutorch.so").exists():
            cure = "pip install 'executorch>=1.6'"
            return Missing(f"executorch {_version()} has no C++ libraries", cure)
        installers = (*_INSTALLERS, *filter(None, map(os.environ.get, ("MAMBA_EXE", "CONDA_EXE"))))
        if not self.compiler.exists() and not any(map(shutil.which, installers)):
            cure = "Install micromamba, mamba or conda."
            return Missing("its tools come from conda-forge", cure)
        return None

    def install(self) -> Path:
        """Gives the runner. Only the first call needs the network."""
        if (runner := self.runner).exists():
            return runner
        if missing := self.missing():
            raise UsageError(f"{missing.reason}. {missing.cure}")
        try:
            with _locked(self.folder), tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                if not runner.exists():
                    print(f"Building the C++ runner in {self.folder}, once.", file=sys.stderr)
                    _install(self.folder / "conda", *_PACKAGES[self.architecture])
                    if not self._runtime.exists():
                        self._download_runtime(Path(scratch))
                    self._build(Path(scratch)).rename(runner)
        except OSError as error:
            raise UsageError(f"cannot build the runner: {error}. Set {FOLDER}") from None
        return runner

    @property
    def _triple(self) -> str:
        return f"{self.architecture}-conda-linux-gnu"

    @property
    def _runtime(self) -> Path:
        """Laid out as the wheel is."""
        if self.architecture == platform.machine():
            return _package("executorch")
        return self.folder / f"executorch-{_version()}"

    def _download_runtime(self, scratch: Path) -> None:
        _run(
            f"download executorch {_version()} for {self.architecture}",
            sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:",
            f"--platform=manylinux_2_28_{self.architecture}", "--python-version=3.11",
            f"--dest={scratch}", f"executorch=={_version()}",
        )  # fmt: skip
        [wheel] = scratch.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            wanted = ("executorch/lib/", "executorch/include/")
            archive.extractall(scratch, [n for n in archive.namelist() if n.startswith(wanted)])
        (scratch / "executorch").rename(self._runtime)

    def _build(self, scratch: Path) -> Path:
        conda, runtime = self.folder / "conda", self._runtime
        # Each library that is loaded costs time under emulation.
        delegates = _DELEGATES if self.architecture == platform.machine() else _DELEGATES[:1]
        paths = (
            # First, and inherited: the compiler adds a folder that has the host's libstdc++.
            "-Wl,--disable-new-dtags",
            *("-Xlinker", f"-rpath={conda}/lib/gcc/{self._triple}/{_GCC}"),
            *("-Xlinker", f"-rpath={runtime}/lib"),
        )
        return _compile([self.compiler, *paths], conda, runtime, delegates, scratch)


def build_for_android(ndk: Path, runtime: Path, runner: Path) -> None:
    """For arm64. `runtime` is ExecuTorch's build for that, laid out as the wheel is."""
    compiler = next(ndk.glob(f"toolchains/llvm/prebuilt/*/bin/{_ANDROID}-clang++"), None)
    if not compiler:
        raise UsageError(f"{ndk} is not an Android NDK: it has no {_ANDROID}-clang++")
    for needed in (
        "include/executorch",
        *(f"lib/libexecutorch{suffix}.so" for suffix in _LIBRARIES),
    ):
        if not (runtime / needed).exists():
            raise UsageError(f"{runtime} is not a shared build of ExecuTorch: it has no {needed}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _install(scratch / "conda", _FLATBUFFERS)
        shutil.copy(_compile([compiler], scratch / "conda", runtime, _DELEGATES, scratch), runner)


def _install(prefix: Path, *packages: str) -> None:
    _run("install its tools", "bash", _ROOT / "tools/setup/conda_install", prefix, *packages)


def _compile(
    compiler: Sequence[str | Path],
    conda: Path,
    runtime: Path,
    delegates: Sequence[str],
    scratch: Path,
) -> Path:
    """Gives the runner, with those of the delegates that the runtime has."""
    schemas = [_package("executorch") / schema for schema in _SCHEMAS]
    flatc = conda / "bin/flatc"
    _run("compile the schemas", flatc, "--cpp", "--scoped-enums", "-o", scratch, *schemas)
    (scratch / "flatbuffers").symlink_to(conda / "include/flatbuffers")
    (scratch / "cpuinfo.h").symlink_to(_package("torch") / "include/cpuinfo.h")
    # As one unit, the runtime's headers are read once.
    whole, runner = scratch / "whole.cc", scratch / "example_runner"
    whole.write_text("".join(f'#include "{path.name}"\n' for path in _sources("*.cc")))
    headers = runtime / "include"
    includes = [_ROOT, _ROOT / "tools/example_runner", scratch, headers]
    includes.append(headers / "executorch/runtime/core/portable_type/c10")
    has = [name for name in delegates if (runtime / f"lib/libexecutorch{name}.so").exists()]
    _run(
        "compile the runner", *compiler, "-std=c++20", "-O1", "-w", whole, "-o", runner,
        *(f"-D{name}" for name in _DEFINES), *(f"-I{folder}" for folder in includes),
        # Kernels and delegates register themselves when they are loaded.
        f"-L{runtime}/lib", "-Wl,--no-as-needed",
        *(f"-lexecutorch{name}" for name in (*_LIBRARIES, *has)), "-ldl", "-pthread",
    )  # fmt: skip
    return runner


def _sources(*patterns: str) -> list[Path]:
    return sorted(
        path for pattern in patterns for path in _ROOT.glob(f"tools/example_runner/{pattern}")
    )


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:10]


def _version() -> str:
    """Without a local part, such as "+cpu"."""
    return (machine.version("executorch") or "unknown").partition("+")[0]


def _package(name: str) -> Path:
    """Found without importing it."""
    spec = importlib.util.find_spec(name)
    if not spec or not spec.submodule_search_locations:
        raise UsageError(f"the runner is built from the package {name}, which is not installed")
    return Path(list(spec.submodule_search_locations)[-1]).resolve()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(purpose: str, *words: str | Path) -> None:
    ended = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        raise UsageError(f"cannot {purpose}:\n{(ended.stderr or ended.stdout).strip()[-2000:]}")
