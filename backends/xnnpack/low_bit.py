"""The scheme of most language models in apps: torchao's 4-bit weights, in groups."""

from collections.abc import Sequence
from typing import Any


def quantize(
    method: Any,
    calls: Sequence[Any],
    group_size: int = 32,
    embedding_bits: int | None = None,
    embedding_group_size: int = 32,
    algorithm: str = "affine",
) -> Any:
    """Activations are quantized at run time, so there is nothing to calibrate.

    A group of 0 is a whole row. `algorithm` is torchao's, for choosing scales.
    """
    import copy

    import torch
    from torchao import quantization

    def fits(kind: Any, size: int) -> Any:
        return lambda layer, _: (
            isinstance(layer, kind)
            # `MultiheadAttention` reads this one's weight, and never calls it.
            and not isinstance(layer, torch.nn.modules.linear.NonDynamicallyQuantizableLinear)
            # Any other weight is computed, or is quantized already.
            and type(layer.weight) is torch.nn.Parameter
            and layer.weight.shape[1] % (size or 1) == 0
        )

    def groups(size: int) -> Any:
        return quantization.PerGroup(size) if size else quantization.PerAxis(0)

    # `quantize_` replaces weights in place, and the module is the reference.
    layers = (
        m for m in method.module.modules() if type(m) in (torch.nn.Linear, torch.nn.Embedding)
    )
    module = copy.deepcopy(method.module, {id(layer.weight): layer.weight for layer in layers})
    scales = {"intx_choose_qparams_algorithm": algorithm}
    if embedding_bits:
        dtype = getattr(torch, f"int{embedding_bits}")
        tables = quantization.IntxWeightOnlyConfig(dtype, groups(embedding_group_size), **scales)
        quantization.quantize_(module, tables, fits(torch.nn.Embedding, embedding_group_size))
    linears = quantization.Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4, weight_granularity=groups(group_size), **scales
    )
    quantization.quantize_(module, linears, fits(torch.nn.Linear, group_size))
    return module
