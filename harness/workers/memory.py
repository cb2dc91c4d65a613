"""This process's memory: making it cheap to fork and to reuse, and measuring its growth."""

import contextlib
import ctypes
import re
import sys
from collections.abc import Callable
from pathlib import Path

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_MADV_COLLAPSE = 25
_MALLINFO = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


def make_forks_cheap() -> None:
    """Call once all is imported. Huge pages leave a fork fewer page tables to copy and free."""
    if sys.platform != "linux":
        return
    advise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, _, _, _, *name = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions == "rw-p" and name in ([], ["[heap]"]) and end - start > 4 * 2**20:
            # An older kernel refuses, which costs only the saving.
            advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)


def reuse_large_blocks() -> None:
    """glibc hands each large block back to the kernel, which takes a third of a model's time."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # The very largest would leave gigabytes of holes. An older glibc refuses this limit.
        if not libc.mallopt(_M_MMAP_THRESHOLD, 2**28):
            libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


class _Mallinfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _MALLINFO.split()]


def in_use() -> list[int]:
    """By several measures, in bytes. A leak that is never touched is not resident, and one that
    fits in freed memory does not make the process larger."""
    process = psutil.Process().memory_info()
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "mallinfo2"):
        return [process.rss]
    libc.mallinfo2.restype = _Mallinfo
    heap = libc.mallinfo2()
    return [heap.uordblks + heap.hblkhd, process.vms - heap.arena - heap.hblkhd]


def watch_growth() -> Callable[[], int]:
    """Gives a function that says how far this process has grown since: at its peak, on Linux."""
    process, peak_is_known = psutil.Process(), False
    if sys.platform == "linux":
        with contextlib.suppress(OSError, AttributeError):
            # The runtime would otherwise take what lowering has freed, and seem to need nothing.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            peak_is_known = True
    before = process.memory_info().rss

    def growth() -> int:
        status = Path("/proc/self/status").read_text() if peak_is_known else ""
        found = re.search(r"VmHWM:\s*(\d+)", status)
        return max(0, (int(found[1]) * 1024 if found else process.memory_info().rss) - before)

    return growth
