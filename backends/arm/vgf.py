"""What VGF needs beside Python packages: Arm's converter, and a Vulkan driver under its layers."""

import ctypes
import importlib
import os
import sysconfig
from pathlib import Path

from etconform.backends import lavapipe
from etconform.harness.flow import Missing

INSTALL = "Run, with this interpreter: pip install 'executorch[ethos-u,vgf]'"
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
    return lavapipe.missing()


def use_lavapipe() -> None:
    """Makes lavapipe the only driver, since results are recorded under its name."""
    lavapipe.use_lavapipe()
    deploy = Path(importlib.import_module("emulation_layer").__path__[0], "deploy")
    os.environ.update(
        VK_LAYER_PATH=str(deploy / "share/vulkan/explicit_layer.d"),
        VK_INSTANCE_LAYERS=":".join(_LAYERS),
    )
    # These are opened by name, and it is too late for LD_LIBRARY_PATH.
    for name in _LAYERS.values():
        ctypes.CDLL(str(deploy / "lib" / name))
