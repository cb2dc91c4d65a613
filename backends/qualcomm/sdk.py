"""Finds Qualcomm's libraries, and lays them out as ExecuTorch expects. It downloads nothing."""

import ast
import ctypes
import functools
import importlib.util
import os
import platform
import tempfile
from pathlib import Path

from packaging.version import Version

from etconform.harness import machine
from etconform.harness.flow import Missing

_ROOT = "QNN_SDK_ROOT"
_IN_SDK = Path("lib/x86_64-linux-clang")
_GLIBC = Version("2.35")
_LIBRARIES = ("libQnnSystem.so", "libQnnHtp.so")
_CURE = f"Run `pip install onnxruntime-qnn==2.7.0`, or set {_ROOT} to a QNN SDK"


def library_folder() -> Path | None:
    """That of the user's SDK, or else that of Qualcomm's wheel, which is never imported."""
    if root := os.environ.get(_ROOT):
        return Path(root).absolute() / _IN_SDK
    wheel = importlib.util.find_spec("onnxruntime_qnn")
    return Path(wheel.origin).parent if wheel and wheel.origin else None


def libraries() -> dict[str, Path]:
    folder = library_folder()
    return {name: folder / name for name in _LIBRARIES if folder and (folder / name).is_file()}


def missing() -> Missing | None:
    if machine.platform_name() != "linux-x86_64":
        return Missing("QNN's host libraries are for x86-64 Linux", "Use such a machine")
    folder = library_folder()
    _, glibc = platform.libc_ver()
    if folder is None and Version(glibc or "0") < _GLIBC:
        reason = f"Qualcomm's wheel needs glibc {_GLIBC}, and this machine has {glibc or 'none'}"
        return Missing(reason, f"Use a newer Linux, or set {_ROOT} to a QNN SDK")
    if machine.release("executorch") < (1, 6) and not os.environ.get(_ROOT):
        reason = "before 1.6, ExecuTorch cannot start the QNN libraries of Qualcomm's wheel"
        return Missing(reason, f"Install executorch 1.6, or set {_ROOT} to QNN SDK 2.37")
    if folder is None:
        return Missing("Qualcomm's QNN libraries are not installed", _CURE)
    for name in _LIBRARIES:
        if not (folder / name).is_file():
            cure = f"Point {_ROOT} at a QNN SDK, or unset it" if os.environ.get(_ROOT) else _CURE
            return Missing(f"{folder} has no {name}", cure)
    return None


def chips() -> list[str]:
    """Those that this ExecuTorch knows. Importing its list would set up the whole backend."""
    folders = importlib.import_module("executorch").__path__
    files = (Path(folder, "backends/qualcomm/serialization/qc_schema.py") for folder in folders)
    tree = ast.parse(next(filter(Path.exists, files)).read_bytes())
    [chipset] = (node for node in tree.body if getattr(node, "name", "") == "QcomChipset")
    names = (node.id for node in ast.walk(chipset) if isinstance(node, ast.Name))
    return [name for name in names if name.isupper() and not name.startswith("UNKNOWN")]


def load() -> None:
    """Call before ExecuTorch's QNN code, which downloads an SDK if `QNN_SDK_ROOT` is unset."""
    if lacking := missing():
        raise FileNotFoundError(f"{lacking.reason}. {lacking.cure}")
    # The process crashes if QNN's libraries come before torch's.
    import torch  # noqa: F401

    if not os.environ.get(_ROOT):
        os.environ[_ROOT] = _as_sdk(library_folder()).name
    # The delegate asks for them by bare name, and it is too late to set LD_LIBRARY_PATH.
    for name in _LIBRARIES:
        ctypes.CDLL(str(Path(os.environ[_ROOT], _IN_SDK, name)))


@functools.cache
def _as_sdk(libraries: Path) -> tempfile.TemporaryDirectory[str]:
    """The cache keeps the folder for as long as the process lives."""
    root = tempfile.TemporaryDirectory(prefix="qnn-")
    link = root.name / _IN_SDK
    link.parent.mkdir()
    link.symlink_to(libraries)
    return root
