"""WebGPU, whose programs are Vulkan's, of the operators that its runtime has."""

from typing import Any

from etconform.backends.vulkan.shortcuts import SHORTCUTS
from etconform.harness.flow import Flow, Missing, lacks_in_executorch
from etconform.harness.verdict.precision import FLOAT32


def missing() -> Missing | None:
    if lacks_in_executorch("backends/webgpu/partitioner"):
        return Missing("this ExecuTorch has no WebGPU partitioner", "Install executorch 1.6")
    return None


def partitioners() -> list[Any]:
    from executorch.backends.webgpu.partitioner import WebGPUPartitioner

    return [WebGPUPartitioner()]


# Its delegate has Vulkan's id, so a runtime that has that id may be the wrong one.
FLOWS = [
    Flow(
        "webgpu",
        partitioners,
        precision=FLOAT32,
        executor=None,
        missing=missing,
        shortcuts=SHORTCUTS,
    )
]
