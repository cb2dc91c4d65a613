"""The scheme of most language models in apps: torchao's 4-bit weights, in groups."""

from collections.abc import Sequence
from typing import Any


def quantize(
    method: Any, calls: Sequence[Any], group_size: int = 32, embedding_bits: int | None = None
) -> Any:
    """Activations are quantized at run time, so there is nothing to calibrate."""
    import copy

    import torch
    from torchao import quantization

    def fits(kind: Any) -> Any:
        return lambda layer, _: (
            isinstance(layer, kind)
            # `MultiheadAttention` reads this one's weight, and never calls it.
            and not isinstance(layer, torch.nn.modules.linear.NonDynamicallyQuantizableLinear)
            # Any other weight is computed, or is quantized already.
            and type(layer.weight) is torch.nn.Parameter
            and layer.weight.shape[1] % group_size == 0
        )

    # `quantize_` works in place, and the module is the reference.
    module = copy.deepcopy(method.module)
    groups = quantization.PerGroup(group_size)
    if embedding_bits:
        dtype = getattr(torch, f"int{embedding_bits}")
        tables = quantization.IntxWeightOnlyConfig(dtype, granularity=groups)
        quantization.quantize_(module, tables, fits(torch.nn.Embedding))
    linears = quantization.Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4, weight_granularity=groups
    )
    quantization.quantize_(module, linears, fits(torch.nn.Linear))
    return module
