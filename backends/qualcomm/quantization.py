"""Quantizes with Qualcomm's quantizer, set up as its own `make_quantizer` does."""

from collections.abc import Callable
from typing import Any

_BLOCK = 16


def quantize(scheme: str, soc: str, module: Any, calibrate: Callable[[Any], None]) -> Any:
    from executorch.backends.qualcomm.quantizer.quantizer import QnnQuantizer, QuantDtype
    from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    quantizer = QnnQuantizer(soc_model=QcomChipset[soc])
    quantizer.set_default_quant_config(QuantDtype[f"use_{scheme}"], is_conv_per_channel=True)
    if scheme.endswith("_block"):
        quantizer.set_block_size_map(block_sizes(module))
    prepared = prepare_pt2e(module, quantizer)
    calibrate(prepared)
    return convert_pt2e(prepared)


def block_sizes(module: Any) -> dict[str, tuple[int, ...]]:
    """The quantizer uses blocks only for nodes that it is given by name, so name all that fit."""
    import torch

    sizes = {}
    for node in module.graph.nodes:
        if node.target in (torch.ops.aten.conv2d.default, torch.ops.aten.linear.default):
            weight = node.args[1]
            shape = weight.meta["val"].shape
            if weight.op == "get_attr" and len(shape) > 1 and shape[1] % _BLOCK == 0:
                sizes[node.name] = (1, _BLOCK, *[1] * (len(shape) - 2))
    return sizes
