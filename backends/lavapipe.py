"""Mesa's Vulkan driver for processors, from a conda environment. Several backends run on it."""

import ctypes
import os
from pathlib import Path

from etconform.harness.flow import Missing

PREFIX_VARIABLE = "ETCONFORM_LAVAPIPE"
LOADER = "libvulkan.so.1"
INSTALL = (
    "Run: micromamba create -p DIR -c conda-forge mesa-lavapipe libvulkan-loader, "
    f"and set {PREFIX_VARIABLE}=DIR"
)


def missing() -> Missing | None:
    if lavapipe_files():
        return None
    if prefix := _prefix():
        return Missing(f"{prefix} lacks lavapipe or the Vulkan loader", INSTALL)
    return Missing("lavapipe was not found", INSTALL)


def lavapipe_files() -> tuple[Path, Path] | None:
    """The driver's manifest, and the loader."""
    if not (prefix := _prefix()):
        return None
    manifests = sorted(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"))
    loader = prefix / "lib" / LOADER
    return (manifests[0], loader) if manifests and loader.is_file() else None


def use_lavapipe() -> None:
    """Makes it the only driver of this process and its children, if it is installed."""
    if files := lavapipe_files():
        manifest, loader = files
        # A worker has one core, and leaves nothing behind for the next.
        os.environ.update(
            VK_DRIVER_FILES=str(manifest), LP_NUM_THREADS="1", MESA_SHADER_CACHE_DISABLE="true"
        )
        # It is opened by name, and it is too late for LD_LIBRARY_PATH.
        ctypes.CDLL(str(loader))


def _prefix() -> Path | None:
    folder = os.environ.get(PREFIX_VARIABLE) or os.environ.get("CONDA_PREFIX")
    return Path(folder).absolute() if folder else None
