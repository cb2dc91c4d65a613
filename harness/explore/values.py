"""Draws one input like those that were given. It must be one that the model could get."""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from etconform.harness.explore.roles import Role

# An additive mask hides a place with this, or less.
_HIDES = -1e4
_POOL = 100_000


class Style(enum.Enum):
    """From the boldest to the most careful. Eager may reject one, and take the next."""

    # For an example that shows nothing, so that there is little to keep to.
    FREE = enum.auto()
    # Each element keeps its sign.
    FRESH = enum.auto()
    # Each element stays near its value, and positions start again.
    NEAR = enum.auto()
    # The example's own values.
    SAME = enum.auto()


@dataclass(frozen=True)
class Request:
    """
    Attributes:
        position: Where a call of a model with state goes on, if that is known.
        resized: For the example's size of each dynamic dimension, its size in this call.
        keeps_range: Whether the model was calibrated, and so knows only values that it has seen.
    """

    style: Style
    generator: torch.Generator
    position: int | None
    resized: dict[int, int]
    keeps_range: bool


class Input:
    """`seen` are the tensors that it was given, the example first."""

    def __init__(self, seen: Sequence[Tensor], role: Role, has_state: bool) -> None:
        self.example, self._role, self._has_state = seen[0].detach(), role, has_state
        self._seen = [tensor.detach() for tensor in seen]

    @functools.cached_property
    def is_position(self) -> bool:
        """Integers that count up, or one that places a write."""
        example, role = self.example, self._role
        if not self._is_index or not example.numel() or "mask" in role.name.lower():
            return False
        if example.dim() and example.shape[-1] > 1:
            counts = all(bool((tensor.diff() == 1).all()) for tensor in self._seen)
            return counts and (role.rows is None or "pos" in role.name.lower())
        return role.places_writes or (self._has_state and (role.rows is None or role.is_read))

    def draw(self, shape: Sequence[int], request: Request) -> Tensor:
        example = self.example
        made = torch.empty_permuted(shape, example.dim_order(), dtype=example.dtype)
        if not (example.numel() and made.numel()):
            return made.zero_()
        return made.copy_(self._values(list(shape), request))

    def _values(self, shape: list[int], request: Request) -> Tensor:
        stretched = _stretched(self.example, shape, from_the_end=request.style == Style.NEAR)
        if self.is_position:
            return self._positions(stretched, request)
        if self._role.rows is None and self._is_mask:
            return self._mask(stretched, request)
        if self._role.places_writes and self._is_index:
            return _rearranged(self.example, stretched, request)
        if request.style == Style.SAME:
            return self._lengths(stretched, request)
        if self.example.is_complex():
            return stretched * _uniform(shape, 0.5, 1, request)
        if self.example.is_floating_point():
            return self._floats(stretched, request)
        return self._integers(stretched, request)

    @property
    def _is_index(self) -> bool:
        return self.example.dtype in (torch.int32, torch.int64)

    @functools.cached_property
    def _pool(self) -> Tensor:
        """Its values, sorted. Of many, evenly spaced ones."""
        values = torch.cat([tensor.flatten() for tensor in self._seen])
        values = values.abs() if values.is_complex() else values
        values = values.double() if values.is_floating_point() else values.long()
        values = values[~values.isnan()].sort().values
        places = torch.linspace(0, len(values) - 1, min(len(values), _POOL), dtype=torch.float64)
        return values[places.long()]

    @functools.cached_property
    def _is_mask(self) -> bool:
        values, is_named = set(self._pool.unique()[:3].tolist()), "mask" in self._role.name.lower()
        if self.example.dtype == torch.bool or values == {0, 1}:
            return True
        if len(values) == 2 and min(values) <= _HIDES and max(values) == 0:
            return True
        is_ones = values == {1} and self._is_index and self.example.numel() > 1
        return is_ones or (is_named and len(values) < 3)

    def _positions(self, stretched: Tensor, request: Request) -> Tensor:
        if not stretched.dim():
            return self._positions(stretched[None], request)[0]
        first = 0 if request.style == Style.SAME else int(self.example.min())
        if request.style in (Style.FREE, Style.FRESH):
            first = (
                first + (not request.keeps_range) if request.position is None else request.position
            )
        return (first + torch.arange(stretched.shape[-1])).expand_as(stretched)

    def _mask(self, stretched: Tensor, request: Request) -> Tensor:
        low, high = self._pool[0].item(), self._pool[-1].item()
        if not stretched.dim():
            return stretched
        mask = stretched.clone()
        if low == high:
            # Nothing was masked, so pad its end. A float's zeros may be an additive mask.
            is_bold = request.style in (Style.FREE, Style.FRESH) and not request.keeps_range
            if is_bold and (high == 1 or mask.dtype == torch.bool):
                mask[..., (3 * mask.shape[-1] + 3) // 4 :] = 1 - high
        elif mask.dtype != torch.bool and (self.example == high).any(-1).all():
            mask[(mask != high).all(-1)] = high
        return mask

    def _lengths(self, stretched: Tensor, request: Request) -> Tensor:
        """Integers that reach just to the end of a dynamic dimension follow it."""
        if not self._is_index or self.example.dim() > 1 or self._role.rows is not None:
            return stretched
        most = int(self.example.max())
        size = request.resized.get(most, most)
        return stretched if size == most else (stretched * size + most - 1) // most

    def _integers(self, stretched: Tensor, request: Request) -> Tensor:
        role, pool, shape = self._role, self._pool, stretched.shape
        is_constant, is_free = bool(pool[0] == pool[-1]), request.style == Style.FREE
        if role.rows and request.style != Style.NEAR and (is_free or not request.keeps_range):
            return torch.randint(role.rows, shape, generator=request.generator)
        is_unset = not pool.any() and request.style == Style.FRESH and not request.keeps_range
        if is_constant and (is_free or is_unset) and not role.is_read:
            most = 4 if self._is_index else torch.iinfo(stretched.dtype).max
            return torch.randint(
                int(stretched.numel() == 1), most, shape, generator=request.generator
            )
        # Lengths, offsets and counts mean something by their order, or by their place.
        if self._is_index and role.rows is None and (self.example.dim() < 2 or role.is_read):
            return self._lengths(stretched, request)
        if request.style == Style.NEAR:
            return stretched
        return pool[torch.randint(len(pool), shape, generator=request.generator)]

    def _floats(self, stretched: Tensor, request: Request) -> Tensor:
        pool, shape, style = self._pool[self._pool.isfinite()], stretched.shape, request.style
        given = stretched.double()
        if not len(pool) or pool[0] == pool[-1]:
            return self._around(float(pool[0]) if len(pool) else 0.0, given, request)
        is_whole = bool((pool == pool.round()).all())
        if style == Style.FREE:
            return _like(pool, shape, request, is_whole)
        if style == Style.NEAR:
            drawn = (given * _uniform(shape, 0.5, 1, request)).clamp(pool[0], pool[-1])
            drawn = drawn.round() if is_whole else drawn
        else:
            drawn = given
            for side, where in ((pool[pool < 0], given < 0), (pool[pool > 0], given > 0)):
                if len(side):
                    drawn = torch.where(where, _like(side, shape, request, is_whole), drawn)
        return torch.where(given.isfinite(), drawn, given)

    def _around(self, value: float, given: Tensor, request: Request) -> Tensor:
        """For an example of one value. Zeros say nothing of a sign, so eager is asked."""
        if request.style != Style.FREE and (request.keeps_range or given.numel() == 1):
            return given
        if value:
            return value * _uniform(given.shape, 0.1, 1, request)
        if request.style == Style.FREE:
            return torch.randn(given.shape, generator=request.generator)
        return _uniform(given.shape, 0.05, 1, request)


def _uniform(shape: Sequence[int], low: float, high: float, request: Request) -> Tensor:
    return torch.empty(tuple(shape)).uniform_(low, high, generator=request.generator)


def _like(pool: Tensor, shape: Sequence[int], request: Request, is_whole: bool) -> Tensor:
    """With the distribution of the sorted `pool`, and within its range."""
    place = _uniform(shape, 0, len(pool) - 1, request).double()
    if is_whole:
        return pool[place.round().long()]
    return torch.lerp(pool[place.floor().long()], pool[place.ceil().long()], place.frac())


def _stretched(example: Tensor, shape: Sequence[int], from_the_end: bool) -> Tensor:
    """By the nearest element, which keeps padding at its end, and what is sorted sorted."""
    for axis, (old, new) in enumerate(zip(example.shape, shape, strict=True)):
        if old != new:
            places = torch.arange(new) * old // new
            example = example.index_select(
                axis, old - 1 - places.flip(0) if from_the_end else places
            )
    return example


def _rearranged(example: Tensor, stretched: Tensor, request: Request) -> Tensor:
    """Indices of writes. At another size, they are distinct along their last axis."""
    if stretched.shape == example.shape:
        return stretched
    return _uniform(stretched.shape, 0, 1, request).argsort(-1)
