"""Descriptions of tensors, from which the harness draws a case's input sets."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch


@dataclass(frozen=True)
class Size:
    """A dynamic dimension: exported at `example`, and run at `low`, `high` and between them.

    Dimensions with one name move together. The real size is `multiple` times each number.
    """

    name: str
    example: int
    low: int
    high: int
    multiple: int = 1


@dataclass(frozen=True)
class Values:
    """The numbers that a tensor holds in its ordinary input sets.

    Unless `strict`, sets of their own also bring zeros, NaN and infinities to float tensors.
    """

    bounds: tuple[float, float] | None = None
    positive: bool = False
    nonzero: bool = False
    distinct: bool = False
    strict: bool = False


ANY = Values()
POSITIVE = Values(positive=True, nonzero=True)
NONZERO = Values(nonzero=True)


def between(low: float, high: float, *, strict: bool = False) -> Values:
    """Uniform values from `low` to `high`, both included."""
    return Values(bounds=(low, high), strict=strict)


Shape = tuple[int | Size, ...]


@dataclass(frozen=True)
class TensorSpec:
    """One operand. A weight is drawn once and stored in the program; any other is an input."""

    shape: Shape
    dtype: torch.dtype = torch.float32
    values: Values = ANY
    channels_last: bool = False
    is_weight: bool = False


def tensor(
    shape: Iterable[int | Size], dtype: torch.dtype = torch.float32, values: Values = ANY
) -> TensorSpec:
    """A runtime input."""
    return TensorSpec(tuple(shape), dtype, values)


def tensors(
    shapes: Iterable[Shape], dtype: torch.dtype = torch.float32, values: Values = ANY
) -> tuple[TensorSpec, ...]:
    """A runtime input for each shape."""
    return tuple(tensor(shape, dtype, values) for shape in shapes)


def indices(
    shape: Iterable[int | Size],
    size: int,
    *,
    dtype: torch.dtype = torch.int64,
    negative: bool = False,
    distinct: bool = False,
) -> TensorSpec:
    """Valid indices into `size` elements. Writes need `distinct` ones to have one right answer."""
    bounds = (-size, -1) if negative else (0, size - 1)
    return tensor(shape, dtype, Values(bounds=bounds, distinct=distinct, strict=True))


def weight(spec: TensorSpec) -> TensorSpec:
    """The same operand as a constant of the model."""
    return replace(spec, is_weight=True)
