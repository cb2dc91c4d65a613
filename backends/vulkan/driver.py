"""Chooses the Vulkan driver that a runtime will find, and makes sure that it has a device."""

import ctypes
import ctypes.util
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etconform.backends import lavapipe

# The loader's own ways to choose one.
_CHOICES = (
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_SELECT",
)

# A driver starts threads, which workers must not be forked from. So another process asks.
_COUNT_DEVICES = """
import ctypes, sys
vulkan, instance, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_uint32()
create_info = (ctypes.c_uint32 * 16)(1)
if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
    sys.exit("the Vulkan loader found no driver")
vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None)
sys.exit(0 if count.value else "the Vulkan driver has no device")
"""


@dataclass(frozen=True)
class Driver:
    """`loader` is None for the system's. `manifest` is None where the loader chooses."""

    name: str
    loader: Path | None = None
    manifest: Path | None = None

    @property
    def set_up(self) -> Callable[[], object]:
        """A plain function, which a reproducer can have a copy of."""
        if self.manifest:
            return lavapipe.use_lavapipe
        return partial(open_loader, str(self.loader or lavapipe.LOADER))

    def libraries(self) -> dict[str, Path]:
        return {lavapipe.LOADER: self.loader} if self.loader else {}

    def check(self) -> None:
        """Without a device every program would fail to load, and the backend be blamed."""
        loader = str(self.loader or lavapipe.LOADER)
        chosen = {"VK_DRIVER_FILES": str(self.manifest)} if self.manifest else {}
        asked = subprocess.run(
            [sys.executable, "-IS", "-c", _COUNT_DEVICES, loader],
            env=os.environ | chosen,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if asked.returncode:
            reason = asked.stderr.strip().rpartition("\n")[2] or "the Vulkan driver crashed"
            raise ValueError(
                f"{self.name} cannot be used: {reason.removeprefix('OSError: ')}. "
                f"Lavapipe needs no GPU. {lavapipe.INSTALL}"
            )


def chosen() -> Driver:
    """The user's own, or else lavapipe if it is there, or else the system's."""
    manifest, loader = lavapipe.lavapipe_files() or (None, None)
    # This process, or its parent, may have chosen lavapipe already.
    if any(os.environ.get(name) not in (None, "", str(manifest)) for name in _CHOICES):
        return Driver("the chosen Vulkan driver", None if _system_has_loader() else loader)
    if manifest:
        return Driver("lavapipe", loader, manifest)
    if os.environ.get(lavapipe.PREFIX_VARIABLE) and (missing := lavapipe.missing()):
        raise ValueError(f"{missing.reason}. {missing.cure}")
    return Driver("the system's Vulkan driver")


def open_loader(loader: str) -> None:
    ctypes.CDLL(loader)


def _system_has_loader() -> bool:
    return bool(ctypes.util.find_library("vulkan"))
