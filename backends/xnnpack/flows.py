"""XNNPACK in floats, in three int8 schemes, and with 4-bit weights."""

from functools import partial
from typing import Any

from etconform.backends.xnnpack import low_bit
from etconform.backends.xnnpack.retracing import TORCHAO_SHORTCUTS
from etconform.backends.xnnpack.shortcuts import QUANTIZER_SHORTCUTS, SHORTCUTS
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import INT8

# As ExecuTorch's Android and Apple builds have them. The wheel leaves the cache off.
_AS_ON_PHONES = {"weight_cache_enabled": True, "workspace_sharing_mode": 2}
RUNTIME = PythonRuntime("XnnpackBackend", options=_AS_ON_PHONES)


def partitioners(**settings: Any) -> list[Any]:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return [XnnpackPartitioner(**settings)]


def quantizer(**scheme: bool) -> Any:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer

    config = xnnpack_quantizer.get_symmetric_quantization_config(**scheme)
    return xnnpack_quantizer.XNNPACKQuantizer().set_global(config)


def dynamic_grid(layer: Any) -> tuple[int, ...]:
    """A linear layer's input gets a scale for each row, and a convolution's for each image.

    XNNPACK makes a linear layer of a plain 1x1 convolution, whose rows are then pixels.
    """
    if not layer.name.startswith("conv"):
        return (-1,)
    is_padded = not isinstance(layer["padding"], str) and any(layer["padding"])
    is_plain = {*layer["weight"].shape[2:], *layer["stride"], layer["groups"]} == {1}
    return (-3,) if layer.is_a("conv2d") and is_plain and not is_padded else (-3, -2, -1)


def options(per_op_mode: str) -> dict[str, Any]:
    """`per_op_mode=true` gives each operator a partition of its own."""
    if per_op_mode.lower() not in ("true", "false"):
        raise ValueError(f"per_op_mode is true or false, not {per_op_mode!r}")
    return {"partitioners": partial(partitioners, per_op_mode=per_op_mode.lower() == "true")}


def low_bit_options(
    group_size: str = "32", embedding_bits: str = "none", per_op_mode: str = "false"
) -> dict[str, Any]:
    """`group_size` weights of a row share a scale. `embedding_bits` quantizes embeddings too."""
    # XNNPACK takes no other groups.
    if not group_size.isdecimal() or int(group_size) == 0 or int(group_size) % 32:
        raise ValueError(f"group_size is a positive multiple of 32, not {group_size!r}")
    bits = {"4": 4, "8": 8, "none": None}
    if embedding_bits.lower() not in bits:
        raise ValueError(f"embedding_bits is 4, 8 or none, not {embedding_bits!r}")
    quantize = partial(
        low_bit.quantize, group_size=int(group_size), embedding_bits=bits[embedding_bits.lower()]
    )
    return {**options(per_op_mode), "quantize_eager": quantize}


_flow = partial(
    Flow,
    partitioners=partitioners,
    executor=RUNTIME,
    options=options,
    shortcuts=SHORTCUTS,
    dynamic_grid=dynamic_grid,
)


def _int8(name: str, **scheme: bool) -> Flow:
    shortcuts = [*SHORTCUTS, *QUANTIZER_SHORTCUTS]
    return _flow(name, quantizer=partial(quantizer, **scheme), precision=INT8, shortcuts=shortcuts)


FLOWS = [
    _flow("xnnpack"),
    _int8("xnnpack_dynamic_int8_per_channel", is_per_channel=True, is_dynamic=True),
    _int8("xnnpack_static_int8_per_channel", is_per_channel=True),
    _int8("xnnpack_static_int8_per_tensor", is_per_channel=False),
    _flow(
        "xnnpack_8da4w",
        quantize_eager=low_bit.quantize,
        precision=INT8,
        options=low_bit_options,
        shortcuts=[*SHORTCUTS, *TORCHAO_SHORTCUTS],
    ),
]
