"""The shared libraries of this process, and which of them belong to the runtime alone."""

import ctypes
import mmap
import re
import sys
from collections.abc import Collection
from pathlib import Path

_EXECUTORCHS_RUNTIME = re.compile(r"/executorch/(lib/libexecutorch|extension/pybindings/)[^/]*$")
_REGISTERS = (b"register_backend", b"register_kernels")


def mapped() -> set[str]:
    """On Linux, it has the other files that are mapped into memory too."""
    if sys.platform == "darwin":
        system = ctypes.CDLL(None)
        system._dyld_get_image_name.restype = ctypes.c_char_p
        images = range(system._dyld_image_count())
        return {system._dyld_get_image_name(image).decode() for image in images}
    maps = Path("/proc/self/maps").read_text(errors="surrogateescape")
    return {path.removesuffix(" (deleted)") for path in set(re.findall(r" (/.*)", maps))}


def is_runtime(path: str, only_loaded: Collection[str]) -> bool:
    """`only_loaded` are those that Python opened, and never called into."""
    if _EXECUTORCHS_RUNTIME.search(path):
        return True
    if path not in only_loaded:
        return False
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return any(data.find(symbol) >= 0 for symbol in _REGISTERS)
    except (OSError, ValueError):
        return False
