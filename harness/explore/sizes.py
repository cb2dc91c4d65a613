"""Chooses the sizes at which to call a method."""

from collections.abc import Iterator

from etconform.harness.explore.cost import Cost
from etconform.harness.explore.dimensions import Dimension, Dimensions, Point

# A bound is tried if its reference takes no more seconds than this, or than so many examples.
_SECONDS, _EXAMPLES = 15.0, 4
# Likewise for a tensor's elements: a budget may take 200 bytes for each.
_ELEMENTS = 2**25
# How far from a wanted size to look for one that export admits.
_NEAR = 64
_MOST_APART = 4


class Sizes:
    """Each property gives points that export admits, and that can be afforded."""

    def __init__(self, dimensions: Dimensions, cost: Cost) -> None:
        self._dimensions, self._cost, self._free = dimensions, cost, dimensions.free
        self._example = dimensions.example
        self._most = max(_SECONDS, _EXAMPLES * cost.at(self._example))
        self._largest = max(_ELEMENTS, _EXAMPLES * cost.largest_at(self._example))
        self._least = self._admitted({d.symbol: d.low for d in self._free})
        self._greatest = self._affordable({d.symbol: d.planned for d in self._free})

    def needed(self) -> list[Point]:
        """They shrink and grow in turn."""
        apart = [
            self._affordable({**self._least, d.symbol: d.planned})
            for d in (self._free[:_MOST_APART] if self._free[1:] else ())
        ]
        return [self._least, self._greatest, self._between(0.25), *apart]

    def further(self) -> list[Point]:
        """Kernels work in tiles, so that sizes beside a bound take other paths."""
        return [self._between(share) for share in (1.0, 0.0, 0.6, 0.1)]

    def unbounded(self) -> Iterator[Point]:
        """Above the example. The second is for a model that rejects the first."""
        for factor in (2, 1):
            above = {d.symbol: factor * d.example + 1 for d in self._free if d.high is None}
            for step in range(_NEAR) if above else ():
                point = {**self._example, **{symbol: n + step for symbol, n in above.items()}}
                if self._dimensions.admits(point):
                    yield point
                    break

    def is_too_large(self, dimension: Dimension) -> bool:
        return self._is_too_costly({**self._least, dimension.symbol: dimension.planned})

    def _is_too_costly(self, point: Point) -> bool:
        return self._cost.at(point) > self._most or self._cost.largest_at(point) > self._largest

    def _between(self, share: float) -> Point:
        """Odd where that can be, and no two alike."""
        point: dict[object, int] = {}
        for dimension in self._free:
            low, high = self._least[dimension.symbol], self._greatest[dimension.symbol]
            wanted = round(low + share * (high - low))
            near = range(max(low + 1, wanted - _NEAR), min(high, wanted + _NEAR))
            taken = {dimension.example, *point.values()}
            ranks = {n: (n in taken, n % 2 == 0, abs(n - wanted)) for n in near}
            point[dimension.symbol] = min(ranks, key=ranks.__getitem__, default=wanted)
        return self._admitted(point)

    def _affordable(self, wanted: Point) -> Point:
        """Sizes above the example's are halved until it is."""
        while self._is_too_costly(wanted):
            wanted = {s: min(n, max(n // 2, self._example[s])) for s, n in wanted.items()}
        return self._admitted(wanted)

    def _admitted(self, wanted: Point) -> Point:
        """The nearest, one dimension after another."""
        if self._dimensions.admits(wanted):
            return wanted
        point = dict(self._example)
        for dimension in self._free:
            size = wanted[dimension.symbol]
            near = range(max(dimension.low, size - _NEAR), min(dimension.planned, size + _NEAR) + 1)
            tries = (
                {**point, dimension.symbol: n} for n in sorted(near, key=lambda n: abs(n - size))
            )
            point = next(filter(self._dimensions.admits, tries), point)
        return point
