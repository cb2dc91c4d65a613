"""Chooses the operators to sample: each once, and then mostly those that reach new branches."""

import random
from collections import Counter
from collections.abc import Set

from etconform.harness.workers.reach import Arc

# An operator that is never delegated, and reaches nothing new, still has a turn at times.
_LEAST, _IF_DELEGATED = 0.05, 0.5


class Sampler:
    """Operators go by their numbers, up to `count`."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._turns, self._finds = Counter[int](), Counter[int]()
        self._delegated, self._reached = set[int](), set[Arc]()

    def next(self, chooser: random.Random) -> tuple[int, int]:
        """An operator, and how many turns it has had before."""
        operator = len(self._turns)
        if operator == self._count:
            [operator] = chooser.choices(list(self._turns), list(map(self._weight, self._turns)))
        self._turns[operator] += 1
        return operator, self._turns[operator] - 1

    def note(self, operator: int, arcs: Set[Arc], is_delegated: bool) -> None:
        """What came of one turn."""
        self._finds[operator] += bool(arcs - self._reached)
        self._reached |= arcs
        if is_delegated:
            self._delegated.add(operator)

    def _weight(self, operator: int) -> float:
        promise = _IF_DELEGATED if operator in self._delegated else _LEAST
        return (promise + self._finds[operator]) / self._turns[operator]
