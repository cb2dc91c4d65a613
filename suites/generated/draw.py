"""The one seeded generator, and the choices that it offers to specs.

Hypothesis does not fit: what it draws from a seed changes between releases, and baselines name
samples.
"""

import math
import random
from collections.abc import Sequence
from typing import Any, TypeVar

import torch

from etconform.harness.authoring.tensors import ANY, TensorSpec, Values
from etconform.harness.limits import Limits

_Option = TypeVar("_Option")
Shape = tuple[int, ...]

# Around the widths of vector registers.
_EDGE_SIZES = (2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)


class Draw:
    """One sample in the making. What has been drawn so far is read as attributes: `d.dim`.

    With `boundary`, every number is at or next to an end of its range.
    """

    def __init__(self, seed: str, dtype: torch.dtype, limits: Limits, boundary: bool) -> None:
        self.dtype, self.limits, self.boundary = dtype, limits, boundary
        self.drawn: dict[str, Any] = {}
        # What the latest call of `shape` would have taken.
        self.allowed_ranks: Sequence[int] = ()
        self._random = random.Random(seed)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("drawn", ()):
            raise AttributeError(name)
        return self.drawn[name]

    @property
    def x(self) -> Any:
        """The first tensor, whatever the schema calls it."""
        return next(value for value in self.drawn.values() if isinstance(value, TensorSpec))

    @property
    def rank(self) -> int:
        return len(self.x.shape)

    def extent(self, dim: int) -> int:
        """The first tensor's size along a dimension. Rank 0 counts as one element."""
        return int(self.x.shape[dim]) if self.x.shape else 1

    def one_of(self, *options: _Option) -> _Option:
        return self._random.choice(options)

    def flag(self) -> bool:
        return self.one_of(False, True)

    def maybe(self, value: _Option) -> _Option | None:
        return self.one_of(None, value, value)

    def shuffled(self, items: Sequence[_Option]) -> list[_Option]:
        return self._random.sample(items, len(items))

    def integer(self, low: int, high: int) -> int:
        """Both ends are included. `low` wins if they cross."""
        high = max(low, high)
        if self.boundary:
            return self.one_of(*(n for n in (low, low, low + 1, 0, high, high) if low <= n <= high))
        return self._random.randint(low, high)

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def real(self, low: float, high: float) -> float:
        if self.boundary:
            return float(self.one_of(*(n for n in (low, high, -1, 0, 0.5, 1) if low <= n <= high)))
        # Most interesting things happen near zero.
        reach = 10 ** self._random.uniform(0, math.log10(max(abs(low), abs(high), 1)))
        near = max(low, -reach), min(high, reach)
        return round(self._random.uniform(*(near if near[0] < near[1] else (low, high))), 3)

    def scalar(self, low: float = -math.inf, high: float = math.inf, *, exact: bool = False) -> Any:
        """A number that the dtype can hold. An integer tensor may meet a float unless `exact`."""
        low, high = max(low, -self.limits.max_scalar), min(high, self.limits.max_scalar)
        if self.dtype == torch.bool:
            return self.flag() if low <= 0 else True
        if not self.dtype.is_floating_point and (exact or self.one_of(True, True, False)):
            held = torch.iinfo(self.dtype)
            return round(self.real(math.ceil(max(low, held.min)), math.floor(min(high, held.max))))
        value = self.real(low, high)
        return round(value) if low <= round(value) <= high and self.flag() else value

    def size(self, most: int | None = None, least: int = 0) -> int:
        low = max(self.limits.min_size, least)
        high = max(low, min(self.limits.max_size, self.limits.max_size if most is None else most))
        if self.boundary:
            near = [size for size in _EDGE_SIZES if low <= size <= high]
            return self.one_of(low, high, self.one_of(low, *near), self.one_of(low, *near))
        return round(math.exp(self._random.uniform(math.log(low + 1), math.log(high + 1)))) - 1

    def shape(self, *ranks: int, least_rank: int = 0, least: int = 0, share: int = 1) -> Shape:
        """Of one of `ranks`, or of any. `share` divides the cap, for an operator that expands."""
        low, high = max(least_rank, self.limits.min_rank), self.limits.max_rank
        self.allowed_ranks = ranks or range(least_rank, 9)
        rank = self.one_of(*ranks) if ranks else self.integer(low, high)
        room, sizes = max(1, self.limits.max_elements // share), []
        for left in reversed(range(rank)):
            # Leaves the others a little room, or all but one size would be 1.
            spared = max(least, 1 if self.boundary else 2) ** left
            sizes.append(self.size(room // spared, least))
            room //= max(sizes[-1], 1)
        return tuple(self.shuffled(sizes))

    def tensor(
        self, shape: Sequence[int], values: Values = ANY, dtype: torch.dtype | None = None
    ) -> TensorSpec:
        return TensorSpec(tuple(shape), dtype or self.dtype, values)

    def narrower(self, shape: Sequence[int]) -> Shape:
        """A shape that broadcasts to `shape`."""
        if self.flag():
            return tuple(shape)
        kept = shape[self.integer(0, len(shape) - self.limits.min_rank) :]
        return tuple(self.one_of(size, size, 1) for size in kept)

    def broadcasting(self, shape: Sequence[int]) -> Shape:
        """A shape that broadcasts with `shape`, and may widen it."""
        other = self.narrower(shape)
        ones = [axis for axis in range(-len(other), 0) if shape[axis] == 1]
        if not ones or self.flag():
            return other
        widened = list(other)
        widened[self.one_of(*ones)] = self.size(self.limits.max_elements // (math.prod(shape) or 1))
        return tuple(widened)

    def axis(self, rank: int | None = None) -> int:
        """A dimension, counted from either end."""
        rank = max(1, self.rank if rank is None else rank)
        return self.integer(-rank, rank - 1)

    def axes(self, least: int = 1, most: int | None = None) -> list[int]:
        """Distinct dimensions of the first tensor, in any order."""
        count = self.integer(least, self.rank if most is None else most)
        chosen = self.shuffled(range(self.rank))[:count]
        return [axis - self.one_of(0, self.rank) for axis in chosen]
