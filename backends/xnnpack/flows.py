"""XNNPACK in floats, in three int8 schemes, and with 4-bit weights."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from etconform.backends.xnnpack import low_bit, variants
from etconform.backends.xnnpack.retracing import TORCHAO_SHORTCUTS
from etconform.backends.xnnpack.shortcuts import QUANTIZER_SHORTCUTS, SHORTCUTS
from etconform.harness.executor import PythonRuntime
from etconform.harness.flow import Flow
from etconform.harness.verdict.precision import INT8

# As ExecuTorch's Android and Apple builds have them. The wheel leaves the cache off.
_AS_ON_PHONES = {"weight_cache_enabled": True, "workspace_sharing_mode": 2}
RUNTIME = PythonRuntime("XnnpackBackend", options=_AS_ON_PHONES)
_SWITCH = {"true": True, "false": False}


def partitioners(**settings: Any) -> list[Any]:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return [XnnpackPartitioner(**settings)]


def quantizer(**scheme: Any) -> Any:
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


def options(
    per_op_mode: str = "false",
    precisions: str = "",
    lowering: str = "usual",
    bfloat16: str = "false",
    packed_weights: str = "true",
) -> dict[str, Any]:
    """Those of the partitioner. The README says what each does."""
    settings = {
        "per_op_mode": _chosen("per_op_mode", per_op_mode, _SWITCH),
        "enable_bf16": _chosen("bfloat16", bfloat16, _SWITCH),
        "force_non_static_weights_for_f32_linear": not _chosen(
            "packed_weights", packed_weights, _SWITCH
        ),
    }
    kinds = [_chosen("precisions", word, variants.PRECISIONS) for word in _words(precisions)]
    make = (
        partial(variants.in_turn, kinds, **settings) if kinds else partial(partitioners, **settings)
    )
    lower = _chosen("lowering", lowering, variants.LOWERINGS)
    return {"partitioners": make, "lower": lower and partial(lower, make)}


def int8_options(
    scheme: Mapping[str, Any],
    qat: str = "false",
    modules: str = "",
    module_types: str = "",
    operators: str = "",
    per_op_mode: str = "false",
    precisions: str = "",
    lowering: str = "usual",
) -> dict[str, Any]:
    """Those of the quantizer too."""
    scheme = {**scheme, "is_qat": _chosen("qat", qat, _SWITCH)}
    parts = _words(modules), _words(module_types), _words(operators)
    make = partial(variants.partial_quantizer, *parts) if any(parts) else quantizer
    make = partial(make, **scheme)
    return {
        **options(per_op_mode, precisions, lowering),
        "quantizer": make,
        # A wrong name is then refused once, and is no case's failure.
        "prepare": make,
        "quantize": partial(variants.through_qat, make) if scheme["is_qat"] else None,
    }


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


def _words(text: str) -> list[str]:
    return text.split("+") if text else []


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
    make, chosen = partial(quantizer, **scheme), partial(int8_options, scheme)
    return _flow(name, quantizer=make, precision=INT8, shortcuts=shortcuts, options=chosen)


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
