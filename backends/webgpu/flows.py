"""WebGPU, whose programs are Vulkan's, of the operators that its runtime has."""

from typing import Any

from etconform.backends.vulkan.flows import registry
from etconform.backends.vulkan.shortcuts import SHORTCUTS
from etconform.backends.webgpu.registry import OPERATORS
from etconform.harness.flow import Flow, Missing, lacks_in_executorch
from etconform.harness.verdict.precision import FLOAT32


def missing() -> Missing | None:
    if lacks_in_executorch("backends/webgpu/partitioner"):
        return Missing("this ExecuTorch has no WebGPU partitioner", "Install executorch 1.6")
    return None


def partitioners() -> list[Any]:
    """By itself it takes all that Vulkan has, which its runtime would then refuse to load."""
    from executorch.backends.webgpu.partitioner import WebGPUPartitioner

    lacking = [operator for name, operator in registry().items() if name not in OPERATORS]
    return [WebGPUPartitioner(operator_blocklist=lacking)]


# Its delegate has Vulkan's id, so a runtime that has that id may be the wrong one.
FLOWS = [
    Flow(
        "webgpu",
        partitioners,
        precision=FLOAT32,
        executor=None,
        missing=missing,
        shortcuts=SHORTCUTS,
        operators=lambda: OPERATORS,
    )
]
