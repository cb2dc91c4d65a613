"""Values as Python source. A tensor reads back with the same bits and the same strides."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

# A tensor with more elements and no pattern goes into a file of its own.
_MOST_WRITTEN = 512


def _ramp(tensor: Tensor) -> Tensor:
    return (torch.arange(tensor.numel()) % 7 - 2.5).reshape(tensor.shape).to(tensor.dtype)


def _rounded(decimals: int) -> Callable[[Tensor], Tensor]:
    return lambda t: t.double().round(decimals=decimals).to(t.dtype) if t.is_floating_point() else t


PLAIN_FORMS: list[Callable[[Tensor], Tensor]] = [
    torch.ones_like,
    lambda tensor: _ramp(tensor) if tensor.is_floating_point() else tensor,
    _rounded(0),
    _rounded(2),
]


def of_value(value: Any, other: Callable[[Any], str] = repr) -> str:
    """`other` writes whatever is not a number, a container or a device."""
    if isinstance(value, list | tuple):
        items = ", ".join(of_value(item, other) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, complex):
        return f"complex({of_value(value.real)}, {of_value(value.imag)})"
    if isinstance(value, torch.device):
        return f'"{value}"'
    return other(value)


def of_tensor(tensor: Tensor) -> str | None:
    """None for a tensor that is too long to write out."""
    shape = list(tensor.shape)
    dtype = "" if tensor.dtype == torch.float32 else f", dtype={tensor.dtype}"
    if not tensor.numel() or (tensor.numel() > 1 and _same(tensor, tensor.flatten()[0])):
        filling = of_value(_numbers(tensor.flatten()[:1])[0]) if tensor.numel() else "0.0"
        text = f"torch.full({shape}, {filling}{dtype})"
    elif tensor.numel() > 1 and tensor.is_floating_point() and _same(tensor, _ramp(tensor)):
        cast = f".to({tensor.dtype})" if dtype else ""
        text = f"(torch.arange({tensor.numel()}) % 7 - 2.5).reshape({shape}){cast}"
    elif tensor.numel() <= _MOST_WRITTEN:
        text = f"torch.tensor({of_value(_numbers(tensor.flatten()))}{dtype})"
        text += "" if len(shape) == 1 else f".reshape({shape})"
    else:
        return None
    if is_channels_last(tensor):
        return f"{text}.to(memory_format=torch.channels_last)"
    if tensor.is_contiguous():
        return text
    return f"torch.empty_permuted({shape}, {list(tensor.dim_order())}{dtype}).copy_({text})"


def cost(tensor: Tensor) -> int:
    """How much there is to read."""
    text = of_tensor(tensor)
    return len(text) if text else 100 * tensor.numel()


def is_channels_last(tensor: Tensor) -> bool:
    """Strides decide: with one channel, a tensor is contiguous in both formats."""
    return tensor.dim() == 4 and tensor.dim_order() == (0, 2, 3, 1)


def laid_out_like(values: Tensor, model: Tensor) -> Tensor:
    return torch.empty_permuted(values.shape, model.dim_order(), dtype=values.dtype).copy_(values)


def _same(tensor: Tensor, other: Tensor) -> bool:
    if tensor.is_floating_point() and (tensor.signbit() != other.signbit()).any():
        return False
    return bool((tensor == other).all())


def _numbers(flat: Tensor) -> list[Any]:
    """Floats get the fewest digits that read back as the same number."""
    if flat.is_floating_point() and flat.dtype != torch.float64:
        values = flat.numpy() if flat.dtype == torch.float16 else flat.float().numpy()
        return [float(np.format_float_scientific(value)) for value in values]
    return list(flat.tolist())
