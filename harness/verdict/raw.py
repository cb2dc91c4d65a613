"""Inputs and outputs as plain data, for files and for processes with no torch."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from etconform.harness.verdict.expected import Array, Output

# numpy lacks these, so it holds their bits.
_STORED_AS = {"bfloat16": "uint16", "complex32": "uint32"}


@dataclass(frozen=True)
class RawTensor:
    """`data` is dense. `dim_order` has the dimensions from the outermost in memory inwards."""

    dtype: str
    shape: tuple[int, ...]
    dim_order: tuple[int, ...]
    data: bytes

    def __post_init__(self) -> None:
        size = math.prod(self.shape) * self._stored_as.itemsize
        if sorted(self.dim_order) != list(range(len(self.shape))) or len(self.data) != size:
            raise ValueError(f"{len(self.data)} bytes are no {self.dtype}{list(self.shape)}")

    @classmethod
    def of_array(cls, dtype: str, array: Array, dim_order: tuple[int, ...] = ()) -> "RawTensor":
        order = dim_order or tuple(range(array.ndim))
        return cls(dtype, array.shape, order, array.transpose(order).tobytes())

    def array(self) -> Array:
        """A copy with this layout."""
        stored = np.frombuffer(self.data, self._stored_as).copy()
        in_memory = stored.reshape([self.shape[dim] for dim in self.dim_order])
        return in_memory.transpose(np.argsort(self.dim_order).tolist())

    @property
    def _stored_as(self) -> np.dtype[Any]:
        return np.dtype(_STORED_AS.get(self.dtype, self.dtype))


def of_input(value: Any) -> Any:
    """A torch tensor as a `RawTensor`, and anything else as it is."""
    if isinstance(value, RawTensor) or not hasattr(value, "dim_order"):
        return value
    import torch

    order = value.dim_order()
    dense = value.detach().resolve_conj().resolve_neg().permute(order).reshape(-1)
    data = torch.empty(dense.shape, dtype=dense.dtype).copy_(dense).view(torch.uint8).numpy()
    dtype = str(value.dtype).removeprefix("torch.")
    return RawTensor(dtype, tuple(value.shape), order, data.tobytes())


def of_output(output: Output) -> RawTensor:
    """Of any but a complex tensor."""
    if output.dtype == "bfloat16":
        bits = np.asarray(output.values.view(np.uint32) >> 16)
        return RawTensor.of_array(output.dtype, bits.astype(np.uint16))
    return RawTensor.of_array(output.dtype, output.values.astype(output.dtype))


def to_torch(value: Any) -> Any:
    if not isinstance(value, RawTensor):
        return value
    import torch

    return torch.from_numpy(value.array()).view(getattr(torch, value.dtype))


def laid_out_like(value: Any, example: Any) -> Any:
    value, order = of_input(value), getattr(of_input(example), "dim_order", ())
    if isinstance(value, RawTensor) and len(order) == len(value.shape):
        return RawTensor.of_array(value.dtype, value.array(), order)
    return value


def lies_like(value: Any, example: Any) -> bool:
    """Whether `laid_out_like` would move none of its elements."""
    value = of_input(value)
    return not isinstance(value, RawTensor) or laid_out_like(value, example).data == value.data


def as_output(value: Any) -> Output:
    """A tensor of either kind, a number or None, as a program or a module returns them."""
    if hasattr(value, "resolve_conj"):
        return _of_tensor(value)
    if isinstance(value, RawTensor):
        values = value.array()
        if value.dtype.startswith("complex"):
            values = values.copy()[..., None].view(f"float{values.itemsize * 4}")
        if value.dtype == "bfloat16":
            values = np.asarray(values.astype(np.uint32) << 16).view(np.float32)
        return Output(value.dtype, values.astype(np.float32) if values.dtype == "e" else values)
    if isinstance(value, bool | int | float):
        return Output(f"Python {type(value).__name__}", np.asarray(value))
    return Output(type(value).__name__, np.frombuffer(repr(value).encode(), np.uint8))


def _of_tensor(tensor: Any) -> Output:
    import torch

    dtype = str(tensor.dtype).removeprefix("torch.")
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    if tensor.is_floating_point() and tensor.dtype != torch.float64:
        tensor = tensor.float()
    return Output(dtype, tensor.numpy().copy())
