"""Vulkan in floats, and with int8 weights. Both only lower where the runtime lacks the backend."""

from functools import partial
from typing import Any

from etconform.backends.vulkan import runtime
from etconform.backends.vulkan.allowances import WIDER_BOUNDS, allowed
from etconform.backends.vulkan.shortcuts import SHORTCUTS
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import FLOAT16, FLOAT32, INT8


def partitioners(**compile_options: bool) -> list[Any]:
    from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner

    return [VulkanPartitioner(compile_options)]


def registry() -> dict[str, Any]:
    """Its ATen operators, by name."""
    from executorch.backends.vulkan.op_registry import vulkan_supported_ops

    named = {getattr(operator, "__name__", ""): operator for operator in vulkan_supported_ops}
    return {name: operator for name, operator in named.items() if name.startswith("aten.")}


def quantizer() -> Any:
    """Vulkan's static scheme quantizes weights, a scale for each channel, and no activations."""
    from executorch.backends.vulkan.quantizer import vulkan_quantizer

    config = vulkan_quantizer.get_symmetric_quantization_config()
    return vulkan_quantizer.VulkanQuantizer().set_global(config)


def library_option(library: str | None = None) -> dict[str, Any]:
    """`library=FILE` runs the programs on a Vulkan runtime that the user has built."""
    return {} if library is None else runtime.fields(library)


def options(force_fp16: str = "false", library: str | None = None) -> dict[str, Any]:
    """`force_fp16=true` computes in float16, and is judged at that precision."""
    if force_fp16.lower() not in ("true", "false"):
        raise ValueError(f"force_fp16 is true or false, not {force_fp16!r}")
    fields = library_option(library)
    if force_fp16.lower() == "true":
        fields["partitioners"] = partial(partitioners, force_fp16=True)
        fields["precision"] = allowed(FLOAT16)
    return fields


_flow = partial(
    Flow,
    partitioners=partitioners,
    executor=PythonRuntime(runtime.BACKEND),
    wider_bounds=WIDER_BOUNDS,
    shortcuts=SHORTCUTS,
    file_options=["library"],
    operators=registry,
)

FLOWS = [
    # The delegate narrows float64 to float32.
    _flow("vulkan", precision=allowed(FLOAT32), options=options),
    _flow(
        "vulkan_static_int8_per_channel",
        quantizer=quantizer,
        precision=allowed(INT8),
        options=library_option,
    ),
]
