"""Core ML's static int8 quantizer."""

from typing import Any


def quantizer() -> Any:
    """The scheme of ExecuTorch's own static int8 recipe."""
    import torch
    from coremltools.optimize.torch import quantization
    from executorch.backends.apple.coreml.quantizer import CoreMLQuantizer

    scheme = quantization.ModuleLinearQuantizerConfig(
        quantization_scheme="symmetric",
        activation_dtype=torch.quint8,
        weight_dtype=torch.qint8,
        weight_per_channel=True,
    )
    return CoreMLQuantizer(quantization.LinearQuantizerConfig(global_config=scheme))
