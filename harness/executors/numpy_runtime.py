"""ExecuTorch's runtime in a process with no torch, fed with numpy arrays."""

import ctypes
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from etconform.harness.executor import Loaded, Program, PythonRuntime
from etconform.harness.verdict.expected import Array
from etconform.harness.verdict.raw import RawTensor, to_torch

# In DLPack's `DLTensor`: where the code of the dtype lies, and the codes that numpy lacks.
_CODE_OFFSET = 20
_CODES = {"bfloat16": 4, "complex32": 5}


@dataclass(frozen=True)
class NumpyRuntime(PythonRuntime):
    needs_torch = False

    def start(self) -> None:
        """Call before anything else imports the runtime."""
        if "torch" not in sys.modules:
            os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"
        from executorch.extension.pybindings import portable_lib

        # Importing the Python package of the quantized kernels would import torch.
        package = Path(portable_lib.__file__).parents[2]
        quantized = package.glob("lib/libexecutorch_kernels_quantized.*")
        for library in (*quantized, *self.libraries().values()):
            ctypes.CDLL(str(library))

    def load(self, program: Program) -> Loaded:
        loaded = super().load(program)

        def call(method: str, inputs: Sequence[Any]) -> Sequence[Any]:
            return list(map(_taken, loaded(method, list(map(_given, inputs)))))

        return call


def _given(value: Any) -> Any:
    if not isinstance(value, RawTensor):
        return value
    # Before 1.6, the runtime imports torch, and takes nothing else.
    if "torch" in sys.modules:
        return to_torch(value)
    return _Retyped(value.array(), _CODES[value.dtype]) if value.dtype in _CODES else value.array()


def _taken(value: Any) -> Any:
    if type(value).__name__ == "ExecuTorchResult":
        return RawTensor.of_array(value.dtype, np.asarray(value))
    return value


@dataclass(frozen=True)
class _Retyped:
    """An array's bits, offered through DLPack as another dtype of the same width."""

    bits: Array
    code: int

    def __dlpack_device__(self) -> Any:
        return self.bits.__dlpack_device__()

    def __dlpack__(self, **_: Any) -> Any:
        capsule = self.bits.__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(tensor + _CODE_OFFSET).value = self.code
        return capsule
