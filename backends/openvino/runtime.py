"""Finds OpenVINO, and sets it up to send nothing and to use one core."""

import ctypes
import functools
import importlib.util
import os
import sys
from pathlib import Path

from etconform.harness import machine
from etconform.harness.flow import Missing

_LIBRARY = "libopenvino_c.so"
_CREATE_GLOBAL_CONTROL = "_ZN3tbb6detail2r16createERNS0_2d114global_controlE"
_MAX_ALLOWED_PARALLELISM = 0


def missing() -> Missing | None:
    if sys.platform == "darwin":
        return Missing("ExecuTorch's OpenVINO backend is not made for macOS", "Use Linux")
    # The backend's package imports its quantizer, so the float flow needs NNCF too.
    for package in ("openvino", "nncf"):
        spec = importlib.util.find_spec(package)
        if not spec or not spec.origin:
            return Missing(f"{package} is not installed", "Run `pip install openvino nncf`")
    return None


def missing_for_int8() -> Missing | None:
    """executorch 1.5.1 asks for an OpenVINO of 2025."""
    if (2025,) <= machine.release("openvino") < (2026,) and machine.release("nncf") >= (3, 3):
        return Missing("this NNCF needs a newer OpenVINO", "Run `pip install nncf==3.2.0`")
    return missing()


def libraries() -> dict[str, Path]:
    """The wheel has the library only under a name with its version."""
    spec = importlib.util.find_spec("openvino")
    found = Path(spec.origin).parent.glob(f"libs/{_LIBRARY}*") if spec and spec.origin else ()
    return dict(zip([_LIBRARY], sorted(found), strict=False))


def prepare() -> None:
    # Importing either package reports to Intel unless these are set.
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")
    if sys.platform == "linux":
        _use_one_core()


class _GlobalControl(ctypes.Structure):
    """`tbb::global_control`, whose layout is part of oneTBB's binary interface."""

    _fields_ = (
        ("value", ctypes.c_size_t),
        ("reserved", ctypes.c_ssize_t),
        ("parameter", ctypes.c_int),
    )


@functools.cache
def _use_one_core() -> _GlobalControl:
    """The delegate passes no thread count to OpenVINO, so the limit is set in TBB, beneath it.

    TBB keeps the address of the result, and the cache keeps it alive.
    """
    # Loads OpenVINO's own TBB, which is then found by name.
    import openvino  # noqa: F401

    limit = _GlobalControl(value=1, parameter=_MAX_ALLOWED_PARALLELISM)
    ctypes.CDLL("libtbb.so.12")[_CREATE_GLOBAL_CONTROL](ctypes.byref(limit))
    return limit
