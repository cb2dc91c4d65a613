"""What VGF needs beside Python packages: Arm's converter, and a Vulkan driver under its layers."""

import ctypes
import importlib
import os
import sysconfig
from pathlib import Path

from etconform.harness.flow import Missing

INSTALL = "Run, with this interpreter: pip install 'executorch[ethos-u,vgf]'"
PREFIX_VARIABLE = "ETCONFORM_LAVAPIPE"
_LOADER = "lib/libvulkan.so.1"
_LAYERS = {
    "VK_LAYER_ML_Graph_Emulation": "libVkLayer_Graph.so",
    "VK_LAYER_ML_Tensor_Emulation": "libVkLayer_Tensor.so",
}


def missing() -> Missing | None:
    # ExecuTorch trusts a converter in this folder, and none on PATH or PYTHONPATH.
    if not Path(sysconfig.get_path("scripts"), "model-converter").is_file():
        return Missing(
            "model-converter is not among this interpreter's own scripts",
            INSTALL,
        )
    prefix = _prefix()
    if prefix and _drivers(prefix) and (prefix / _LOADER).is_file():
        return None
    return Missing(
        f"{prefix} lacks lavapipe or the Vulkan loader" if prefix else "lavapipe was not found",
        "Run: micromamba create -p DIR -c conda-forge mesa-lavapipe libvulkan-loader, "
        f"and set {PREFIX_VARIABLE}=DIR",
    )


def use_lavapipe() -> None:
    """Makes lavapipe the only driver, since results are recorded under its name."""
    prefix = _prefix()
    assert prefix
    deploy = Path(importlib.import_module("emulation_layer").__path__[0], "deploy")
    os.environ.update(
        VK_DRIVER_FILES=str(_drivers(prefix)[0]),
        VK_LAYER_PATH=str(deploy / "share/vulkan/explicit_layer.d"),
        VK_INSTANCE_LAYERS=":".join(_LAYERS),
        # A worker has one core, and leaves nothing behind for the next.
        LP_NUM_THREADS="1",
        MESA_SHADER_CACHE_DISABLE="true",
    )
    # These are opened by name, and it is too late for LD_LIBRARY_PATH.
    for library in (prefix / _LOADER, *(deploy / "lib" / name for name in _LAYERS.values())):
        ctypes.CDLL(str(library))


def _prefix() -> Path | None:
    folder = os.environ.get(PREFIX_VARIABLE) or os.environ.get("CONDA_PREFIX")
    return Path(folder).absolute() if folder else None


def _drivers(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"))
