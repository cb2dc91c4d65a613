"""Finds a model's weight among a program's buffers, as symmetric integers and their scales.

Buffers have no names that exporters agree on, so it goes by their sizes and their values.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

_SCALES = torch.bfloat16, torch.float32, torch.float16
_SMALLEST_GROUP = 16
# Any other weight's integers have about half of its signs.
_LEAST_AGREEMENT, _MOST_ERROR = 0.8, 0.5
_ROWS_TRIED, _ELEMENTS_AT_ONCE = 32, 2**20
# Of a weight's integer. It may have been divided by its scale in bfloat16.
_ROUNDING = 2**-7
# A group's largest weight, over the largest that its scale can hold. HQQ clips a little.
_LEAST_FILL, _MOST_FILL = 0.5, 1.5
# A scale is kept above some epsilon, however small its weights.
_TINY_SCALE = 1e-4


def _signed(raw: Tensor) -> Tensor:
    return raw.view(torch.int8)


def _nibbles(raw: Tensor, order: int) -> Tensor:
    return torch.stack((raw & 15, raw >> 4)[::order], -1).flatten(-2).view(torch.int8) - 8


# With their bits. XNNPACK has the low half of a byte first, and the embedding kernels the high.
_UNPACKINGS: list[tuple[int, Callable[[Tensor], Tensor]]] = [
    (4, functools.partial(_nibbles, order=1)),
    (4, functools.partial(_nibbles, order=-1)),
    (8, _signed),
]


@dataclass(frozen=True)
class Stored:
    """`integers` are [rows, groups, group], and `scales` [rows, groups, 1]."""

    bits: int
    integers: Tensor
    scales: Tensor

    def values(self) -> Tensor:
        return (self.integers * self.scales).flatten(-2)

    def strays(self, weight: Tensor) -> int:
        """How many of its values are not what quantizing makes of the weight's."""
        step = max(1, _ELEMENTS_AT_ONCE // weight.shape[1])
        parts = zip(*(t.split(step) for t in (self.integers, self.scales, weight)), strict=True)
        return sum(int(Stored(self.bits, *part).is_stray(rows).sum()) for *part, rows in parts)

    def is_stray(self, weight: Tensor) -> Tensor:
        most, integers = 2 ** (self.bits - 1) - 1, self.integers.float()
        weight = weight.view(integers.shape)
        exact = weight / self.scales
        fill = exact.abs().amax(-1, keepdim=True) / (most + 1)
        fits = (fill <= _MOST_FILL) & ((fill >= _LEAST_FILL) | (self.scales.abs() < _TINY_SCALE))
        # Some ranges are as long below zero as above it.
        exact = exact.clamp_(max=most).maximum(integers.clamp(max=-most))
        is_near = (exact - integers).abs_() <= 0.5 + _ROUNDING * (integers.abs() + 1)
        return ~((is_near & fits) | ((weight == 0) & (integers * self.scales == 0)))


class Buffers:
    """`head_size` is that of the model's attention."""

    def __init__(self, buffers: Iterable[bytes], head_size: int) -> None:
        self._head_size, self._by_size = head_size, defaultdict[int, list[Tensor]](list)
        for buffer in filter(None, buffers):
            self._by_size[len(buffer)].append(torch.frombuffer(buffer, dtype=torch.uint8))
        self._tried = functools.cache(self._rows_to_try)

    def find(self, weight: Tensor) -> Stored | None:
        """The one with the fewest strays in some of its rows, in the model's order."""
        rows = len(weight)
        if not (found := list(self._candidates(weight[_spread(rows)], rows))):
            return None
        _, bits, unpack, raw, scales, is_paired = min(found, key=lambda one: one[0])
        order = self._order(rows, is_paired)
        scales = scales.view(rows, -1, 1)[order].float()
        return Stored(bits, unpack(raw.view(rows, -1)[order]).view(*scales.shape[:2], -1), scales)

    def strays_of_floats(self, table: Tensor) -> int:
        """In a buffer that starts as the table does. No call reads all of a table."""
        start = table[:_ROWS_TRIED].flatten()
        held = (buffer.view(table.dtype) for buffer in self._by_size.get(table.nbytes, ()))
        alike = (
            one
            for one in held
            if ((one[: len(start)] == start) & (start != 0)).sum() > table.shape[1] / 2
        )
        return min((int((one != table.flatten()).sum()) for one in alike), default=0)

    def _candidates(self, tried: Tensor, rows: int) -> Iterator[tuple[Any, ...]]:
        width = tried.shape[1]
        orders = (False, True) if rows % self._head_size == 0 == self._head_size % 2 else (False,)
        for (bits, unpack), is_paired in itertools.product(_UNPACKINGS, orders):
            size = rows * width * bits // 8
            if size not in self._by_size or width * bits % 8:
                continue
            integers = unpack(self._tried(size, rows, is_paired))
            products = integers * tried
            agreement = products.sum((1, 2)) / products.abs().sum((1, 2))
            for [at] in (agreement > _LEAST_AGREEMENT).nonzero().tolist():
                for misfit, scales in self._scales(bits, integers[at], tried, rows, is_paired):
                    yield misfit, bits, unpack, self._by_size[size][at], scales, is_paired

    def _scales(
        self, bits: int, integers: Tensor, tried: Tensor, rows: int, is_paired: bool
    ) -> Iterator[tuple[tuple[int, float], Tensor]]:
        width = tried.shape[1]
        for size, dtype in itertools.product(self._by_size, _SCALES):
            groups, rest = divmod(size, rows * dtype.itemsize)
            if rest or width % groups or width // groups < min(_SMALLEST_GROUP, width):
                continue
            grouped = integers.view(len(tried), groups, -1)
            scales = self._tried(size, rows, is_paired).view(dtype).float()[..., None]
            errors = (Stored(bits, grouped, scales).values() - tried).norm(
                dim=(1, 2)
            ) / tried.norm()
            for [at] in (errors < _MOST_ERROR).nonzero().tolist():
                strays = Stored(bits, grouped, scales[at]).strays(tried)
                yield (strays, float(errors[at])), self._by_size[size][at].view(dtype)

    def _order(self, rows: int, is_paired: bool) -> Tensor:
        """Meta's rotary embedding pairs a head's neighbouring rows, and not its halves."""
        order = torch.arange(rows)
        return order.view(-1, self._head_size // 2, 2).mT.flatten() if is_paired else order

    def _rows_to_try(self, size: int, rows: int, is_paired: bool) -> Tensor:
        chosen = self._order(rows, is_paired)[_spread(rows)]
        return torch.stack([buffer.view(rows, -1)[chosen] for buffer in self._by_size[size]])


def _spread(rows: int) -> Tensor:
    return torch.linspace(0, rows - 1, min(rows, _ROWS_TRIED)).long()
