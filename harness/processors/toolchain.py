"""Builds the C++ runner on first use, for Arm or for this machine, with tools that it installs."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from etconform.harness import machine
from etconform.harness.errors import UsageError
from etconform.harness.flow import Missing
from etconform.harness.processors import packages
from etconform.harness.processors.installing import FOLDER, locked, root, run

ARM_BUILD = "ETCONFORM_EXECUTORCH_BUILD_AARCH64"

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
_CMAKE = ("cmake==3.31.8", "ninja==1.13.1")
_CORE = "lib/libexecutorch.so"
_LIBRARIES = ("", "_threadpool", "_etdump", "_kernels_optimized", "_kernels_quantized")
_DELEGATES = ("_backend_xnnpack", "_backend_openvino", "_backend_qnn")
_DEFINES = ("C10_USING_CUSTOM_GENERATED_MACROS", "ET_EVENT_TRACER_ENABLED", "ET_USE_THREADPOOL")
_SCHEMAS = (
    "devtools/bundled_program/schema/bundled_program_schema.fbs",
    "devtools/bundled_program/schema/scalar_type.fbs",
    "schema/program.fbs",
)
_LLM_KERNELS = "extension/llm/custom_ops/libcustom_ops_aot_lib.so"
_ROOT = Path(__file__).parents[2]
_PROJECT = _ROOT / "tools/example_runner"
_INSTALLERS = ("micromamba", "mamba", "conda")


@dataclass(frozen=True)
class Toolchain:
    """Of one architecture, as `platform.machine` names it."""

    architecture: str

    @property
    def folder(self) -> Path:
        return root() / f"{self.architecture}-{_digest(*_PACKAGES[self.architecture])}"

    @property
    def runner(self) -> Path:
        """Its name changes with all that it is made of."""
        files = _sources("*.cc", "*.h", "*.cmake", "CMakeLists.txt", "stand_ins/*.cc")
        parts = [str(self._runtime), packages.version()]
        parts += [path.read_text(encoding="utf-8") for path in files]
        if self._runtime and self._runtime != self._wheel:
            parts += _stamps(self._runtime)
        return self.folder / f"example_runner-{_digest(*parts)}"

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
        if lack := self._lack_of_runtime():
            return lack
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
        runtime = self._runtime
        assert runtime
        try:
            with (
                locked(self.folder),
                tempfile.TemporaryDirectory(dir=self.folder) as name,
            ):
                if not runner.exists():
                    print(f"Building the C++ runner in {self.folder}, once.", file=sys.stderr)
                    _install(self.folder / "conda", *_PACKAGES[self.architecture])
                    if not runtime.exists():
                        self._download_wheel(runtime, Path(name))
                    build = self._build_with_cmake if _is_cmake_install(runtime) else self._build
                    build(runtime, Path(name)).rename(runner)
        except OSError as error:
            raise UsageError(f"cannot build the runner: {error}. Set {FOLDER}") from None
        return runner

    @property
    def _triple(self) -> str:
        return f"{self.architecture}-conda-linux-gnu"

    @property
    def _is_native(self) -> bool:
        return self.architecture == platform.machine()

    @property
    def _wheel(self) -> Path | None:
        """Where the published wheel's libraries go. They are not those of a build from source."""
        release = packages.release()
        return self.folder / f"wheel-{release}" if release else None

    @property
    def _runtime(self) -> Path | None:
        """Laid out as the wheel is, or as `cmake --install` leaves it."""
        if self._is_native:
            return packages.folder_with("executorch", _CORE)
        named = os.environ.get(ARM_BUILD)
        return Path(named).resolve() if named else self._wheel

    def _lack_of_runtime(self) -> Missing | None:
        runtime, version = self._runtime, packages.version()
        name_one = (
            f"Build it for aarch64 Linux, and set {ARM_BUILD} to the folder that it is installed "
            "in. See docs/processors.md."
        )
        if not runtime and not self._is_native:
            reason = f"executorch {version} is no release, so no published wheel has its kernels"
            return Missing(reason, name_one)
        if not runtime or runtime == self._wheel:
            if packages.folder_with("executorch", _CORE):
                return None
            cure = "pip install 'executorch>=1.6'"
            return Missing(f"executorch {version} has no C++ libraries", cure)
        if _is_cmake_install(runtime):
            return None
        for needed in ("include/executorch", *map("lib/libexecutorch{}.so".format, _LIBRARIES)):
            if not (runtime / needed).exists():
                cure = "Build it as its wheel is built." if self._is_native else name_one
                return Missing(f"{runtime} has no {needed}", cure)
        return None

    def _download_wheel(self, runtime: Path, scratch: Path) -> None:
        run(
            f"download executorch {packages.release()} for {self.architecture}",
            sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:",
            f"--platform=manylinux_2_28_{self.architecture}", "--python-version=3.11",
            f"--dest={scratch}", f"executorch=={packages.release()}",
        )  # fmt: skip
        [wheel] = scratch.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            wanted = ("executorch/lib/", "executorch/include/", f"executorch/{_LLM_KERNELS}")
            archive.extractall(scratch, [n for n in archive.namelist() if n.startswith(wanted)])
        (scratch / "executorch").rename(runtime)

    def _search_paths(self, *folders: Path) -> list[str]:
        # First, and inherited: the compiler adds a folder that has the host's libstdc++.
        first = self.folder / f"conda/lib/gcc/{self._triple}/{_GCC}"
        paths = (word for folder in (first, *folders) for word in ("-Xlinker", f"-rpath={folder}"))
        return ["-Wl,--disable-new-dtags", *paths]

    def _build(self, runtime: Path, scratch: Path) -> Path:
        """With the compiler alone, which spares the download of CMake."""
        unit, runner = self._compile(runtime, scratch), scratch / "example_runner"
        # Each library that is loaded costs time under emulation.
        delegates = _DELEGATES if self._is_native else _DELEGATES[:1]
        has = [name for name in delegates if (runtime / f"lib/libexecutorch{name}.so").exists()]
        link: list[str | Path] = [
            self.compiler, unit, "-o", runner, *self._search_paths(runtime / "lib"),
            # Kernels and delegates register themselves when they are loaded.
            f"-L{runtime}/lib", "-Wl,--no-as-needed",
            *(f"-lexecutorch{name}" for name in (*_LIBRARIES, *has)), "-ldl", "-pthread",
        ]  # fmt: skip
        if self._is_native:
            # A build from source needs this machine's C library, which is newer than ours.
            link.append("-Wl,--allow-shlib-undefined")
        elif (kernels := runtime / _LLM_KERNELS).exists():
            try:
                run("link the runner", *link, *self._llm_flags(kernels))
                run("start the runner", *self.emulator("max"), runner, "-list_kernels")
                return runner
            except UsageError as error:
                print(f"The runner will lack the llama:: kernels: {error}", file=sys.stderr)
        run("link the runner", *link)
        return runner

    def _compile(self, runtime: Path, scratch: Path) -> Path:
        conda = self.folder / "conda"
        schemas = [packages.file_of("executorch", schema) for schema in _SCHEMAS]
        flatc = conda / "bin/flatc"
        run("compile the schemas", flatc, "--cpp", "--scoped-enums", "-o", scratch, *schemas)
        (scratch / "flatbuffers").symlink_to(conda / "include/flatbuffers")
        if self._is_native:
            (scratch / "cpuinfo.h").symlink_to(packages.file_of("torch", "include/cpuinfo.h"))
        # As one unit, the runtime's headers are read once.
        whole, unit = scratch / "whole.cc", scratch / "whole.o"
        whole.write_text("".join(f'#include "{path.name}"\n' for path in _sources("*.cc")))
        headers = runtime / "include"
        includes = [_ROOT, _PROJECT, scratch, headers]
        includes.append(headers / "executorch/runtime/core/portable_type/c10")
        run(
            "compile the runner", self.compiler, "-std=c++20", "-O1", "-w", "-c", whole, "-o", unit,
            *(f"-D{name}" for name in _DEFINES), *(f"-I{folder}" for folder in includes),
        )  # fmt: skip
        return unit

    def _llm_flags(self, kernels: Path) -> list[str]:
        """Their library asks for PyTorch and the Python extension, which no kernel calls."""
        folder = self.runner.with_suffix(".libs")
        folder.mkdir(exist_ok=True)
        stand_in = folder / "stand_in.so"
        source = _PROJECT / "stand_ins/libtorch.cc"
        run("compile a stand-in", self.compiler, "-shared", "-fPIC", source, "-o", stand_in)
        listed = run("read them", self.compiler.with_name(f"{self._triple}-readelf"), "-d", kernels)
        names = re.findall(r"\(NEEDED\).*\[((?:libtorch|libc10|_C\.).*)\]", listed)
        for name in names:
            shutil.copy(stand_in, folder / name)
        return [
            *self._search_paths(folder, kernels.parent), "-Wl,--allow-shlib-undefined",
            f"-L{folder}", *(f"-l:{name}" for name in names), str(kernels),
        ]  # fmt: skip

    def _build_with_cmake(self, runtime: Path, scratch: Path) -> Path:
        """Only its own package knows the parts of such an install, which may be static."""
        tools = self.folder / f"cmake-{_digest(*_CMAKE)}"
        _install(tools, *_CMAKE)
        settings = {
            "CMAKE_MAKE_PROGRAM": tools / "bin/ninja",
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.architecture,
            "CMAKE_C_COMPILER": self.compiler.with_name(f"{self._triple}-gcc"),
            "CMAKE_CXX_COMPILER": self.compiler,
            "CMAKE_CXX_FLAGS": "-O1 -w",
            "CMAKE_EXE_LINKER_FLAGS": shlex.join(self._search_paths()),
            "EXECUTORCH_PREFIX": runtime,
            "EXECUTORCH_SCHEMAS": packages.file_of("executorch", _SCHEMAS[-1]).parents[1],
            "FLATBUFFERS_PREFIX": self.folder / "conda",
        }
        cmake, defines = tools / "bin/cmake", map("-D{}={}".format, settings, settings.values())
        run("configure the runner", cmake, "-GNinja", "-S", _PROJECT, "-B", scratch, *defines)
        run("build the runner", cmake, "--build", scratch)
        return scratch / "example_runner"


def _is_cmake_install(runtime: Path) -> bool:
    return any(runtime.glob("lib*/cmake/ExecuTorch/ExecuTorchTargets.cmake"))


def _stamps(runtime: Path) -> list[str]:
    """They change when a library is built again."""
    found = sorted([*runtime.glob("lib*/lib*"), *runtime.glob(_LLM_KERNELS)])
    stats = {path.name: path.stat() for path in found if path.exists()}
    return [f"{name} {stat.st_size} {stat.st_mtime_ns}" for name, stat in stats.items()]


def _install(prefix: Path, *specs: str) -> None:
    run("install its tools", "bash", _ROOT / "tools/setup/conda_install", prefix, *specs)


def _sources(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in _PROJECT.glob(pattern))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:10]
