"""Findings: failures with one signature count as one, and the smallest stands for them all."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from etconform.harness.result import Result


class Findings:
    """Holds one result for each finding, however many cases share it."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._smallest: dict[tuple[str, ...], Result] = {}
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        standing = str(result.standing)
        key = (result.column, result.result.name, result.stage, result.signature, standing)
        self._counts[key] += 1
        self._smallest[key] = min(self._smallest.get(key, result), result, key=_size)

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[tuple[int, Result]]:
        """Each finding's count and smallest example, the most common first."""
        for key in sorted(self._counts, key=lambda key: (-self._counts[key], key)):
            yield self._counts[key], self._smallest[key]


def _size(result: Result) -> tuple[float, str]:
    return math.inf if result.elements is None else result.elements, result.case
