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


def operators() -> list[str]:
    from executorch.backends.xnnpack.partition.config import ALL_PARTITIONER_CONFIGS

    return [config.target_name for config in ALL_PARTITIONER_CONFIGS]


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
    group_size: str = "32",
    embedding_bits: str = "none",
    embedding_group_size: str = "",
    scales: str = "minmax",
    per_op_mode: str = "false",
) -> dict[str, Any]:
    """`group_size` weights of a row share a scale. `embedding_bits` quantizes embeddings too."""
    quantize = partial(
        low_bit.quantize,
        group_size=_group("group_size", group_size),
        embedding_bits=_chosen("embedding_bits", embedding_bits, {"4": 4, "8": 8, "none": None}),
        embedding_group_size=_group("embedding_group_size", embedding_group_size or group_size),
        algorithm=_chosen("scales", scales, {"minmax": "affine", "hqq": "hqq_scale_only"}),
    )
    return {**options(per_op_mode), "quantize_eager": quantize}


def _group(name: str, size: str) -> int:
    if size.lower() == "row":
        return 0
    # XNNPACK takes no other groups.
    if not size.isdecimal() or int(size) == 0 or int(size) % 32:
        raise ValueError(f"{name} is a positive multiple of 32, or row, not {size!r}")
    return int(size)


def _chosen(name: str, word: str, choices: dict[str, Any]) -> Any:
    if word.lower() not in choices:
        *others, last = choices
        raise ValueError(f"{name} is {', '.join(others)} or {last}, not {word!r}")
    return choices[word.lower()]


_flow = partial(
    Flow,
    partitioners=partitioners,
    executor=RUNTIME,
    options=options,
    shortcuts=SHORTCUTS,
    dynamic_grid=dynamic_grid,
    requantizes_exactly=True,
    operators=operators,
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
        has_readable_recipe=True,
        shortcuts=[*SHORTCUTS, *TORCHAO_SHORTCUTS],
    ),
]
