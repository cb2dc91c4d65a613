"""Finds a model's weight among a program's buffers, as symmetric integers and their scales.

Buffers have no names that exporters agree on, so it goes by their sizes and their values.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

_SCALES = torch.bfloat16, torch.float32, torch.float16
_SMALLEST_GROUP = 16
# Of a weight's first and last rows. Any other weight's integers have about half of its signs.
_LEAST_AGREEMENT, _MOST_ERROR = 0.8, 0.5
# Of a weight's integer. It may have been divided by its scale in bfloat16.
_ROUNDING = 2**-6
_ELEMENTS_AT_ONCE = 2**20


def _signed(raw: Tensor) -> Tensor:
    return raw.view(torch.int8)


def _nibbles(raw: Tensor, order: int) -> Tensor:
    return torch.stack((raw & 15, raw >> 4)[::order], -1).flatten(-2).view(torch.int8) - 8


# By bits. XNNPACK has the low half of a byte first, and the embedding kernels the high half.
_UNPACKINGS: dict[int, list[Callable[[Tensor], Tensor]]] = {
    4: [functools.partial(_nibbles, order=order) for order in (1, -1)],
    8: [_signed],
}


@dataclass(frozen=True)
class Stored:
    """`integers` are [rows, groups, group], and `scales` [rows, groups, 1]."""

    bits: int
    integers: Tensor
    scales: Tensor

    def values(self) -> Tensor:
        return (self.integers * self.scales).flatten(1)

    def rows(self, order: Tensor | slice) -> "Stored":
        return Stored(self.bits, self.integers[order], self.scales[order])

    def strays(self, weight: Tensor) -> int:
        """How many integers are not the nearest to their weight, of those that the bits hold."""
        most, count = 2 ** (self.bits - 1) - 1, 0
        step = max(1, _ELEMENTS_AT_ONCE // weight.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(weight), step)):
            part = self.rows(rows)
            integers = part.integers.float()
            exact = (weight[rows].view(integers.shape) / part.scales).clamp_(-most - 1, most)
            # Some ranges are as long below zero as above it.
            exact = exact.where(integers != -most, exact.clamp(min=-most))
            is_near = (exact - integers).abs_() <= 0.5 + _ROUNDING * (integers.abs() + 1)
            is_near |= (weight[rows].view(integers.shape) == 0) & (integers * part.scales == 0)
            count += int((~is_near).sum())
        return count


class Buffers:
    def __init__(self, buffers: Iterable[bytes]) -> None:
        self._by_size = defaultdict[int, list[Tensor]](list)
        for buffer in filter(None, buffers):
            self._by_size[len(buffer)].append(torch.frombuffer(buffer, dtype=torch.uint8))
        self._ends = functools.cache(self._first_and_last_rows)

    def find(self, weight: Tensor) -> Stored | None:
        """The nearest, by the first and the last row: an exporter may reorder the others."""
        rows, ends = len(weight), weight[[0, -1]]
        best, least = None, _MOST_ERROR
        for bits, unpack, raw in self._with_its_signs(ends, rows):
            integers = unpack(raw.view(rows, -1)[[0, -1]])
            for size, dtype in self._of_scales(weight):
                scales = self._ends(size, rows).view(dtype).float()[..., None]
                values = integers.view(*scales.shape[1:-1], -1) * scales
                errors = (values.flatten(2) - ends).norm(dim=(1, 2)) / ends.norm()
                error, at = errors.nan_to_num(_MOST_ERROR).min(0)
                if error < least:
                    best, least = (bits, unpack, raw, self._by_size[size][at].view(dtype)), error
        if not best:
            return None
        bits, unpack, raw, scales = best
        scales = scales.view(rows, -1, 1).float()
        return Stored(bits, unpack(raw).view(*scales.shape[:2], -1), scales)

    def _with_its_signs(
        self, ends: Tensor, rows: int
    ) -> Iterator[tuple[int, Callable[[Tensor], Tensor], Tensor]]:
        for bits, unpackings in _UNPACKINGS.items():
            size, rest = divmod(ends.shape[1] * bits, 8)
            for unpack in unpackings if rows * size in self._by_size and not rest else ():
                products = unpack(self._ends(rows * size, rows)) * ends
                agreement = products.sum((1, 2)) / products.abs().sum((1, 2))
                for at in (agreement > _LEAST_AGREEMENT).nonzero():
                    yield bits, unpack, self._by_size[rows * size][at]

    def _of_scales(self, weight: Tensor) -> Iterator[tuple[int, torch.dtype]]:
        rows, width = weight.shape
        for size in self._by_size:
            for dtype in _SCALES:
                groups, rest = divmod(size, rows * dtype.itemsize)
                if (
                    not rest
                    and width % groups == 0
                    and width // groups >= min(_SMALLEST_GROUP, width)
                ):
                    yield size, dtype

    def _first_and_last_rows(self, size: int, rows: int) -> Tensor:
        return torch.stack([buffer.view(rows, -1)[[0, -1]] for buffer in self._by_size[size]])
