"""Findings: failures with one known fault, or else one signature. The smallest stands for all."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from etconform.harness.result import Result
from etconform.reporting.report import printable


class Findings:
    """Holds one result for each finding, however many cases share it."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._smallest: dict[tuple[str, ...], Result] = {}
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        standing = str(result.standing)
        how = result.faults or (result.result.name, result.stage, result.signature)
        key = (result.column, *how, standing)
        self._counts[key] += 1
        self._smallest[key] = min(self._smallest.get(key, result), result, key=size)

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[tuple[int, Result]]:
        """Each finding's count and smallest example, the unexplained and the common first."""
        found = [(self._counts[key], self._smallest[key]) for key in sorted(self._counts)]
        return iter(sorted(found, key=lambda finding: (bool(finding[1].faults), -finding[0])))


def name(result: Result) -> str:
    """Of its finding."""
    return " and ".join(result.faults) or result.signature


class Explanation:
    """How many failures the known faults explain."""

    def __init__(self) -> None:
        self._by_fault: Counter[str] = Counter()
        self._notes: dict[str, str] = {}
        self._explained = self._unexplained = 0

    def add(self, result: Result) -> None:
        self._by_fault.update(result.faults)
        self._notes |= result.fault_notes
        self._explained += bool(result.faults)
        self._unexplained += result.unexplained

    def lines(self) -> list[str]:
        counts = self._by_fault.most_common()
        rows = [printable(f"{n:6}  {name}: {self._notes.get(name, '')}") for name, n in counts]
        return ["", str(self), *rows] if str(self) else []

    def __str__(self) -> str:
        faults, left = len(self._by_fault), self._unexplained
        explain = "1 fault explains" if faults == 1 else f"{faults} faults explain"
        known = f"{explain} {self._explained} failure{'s' if self._explained > 1 else ''}."
        unknown = f"{left} failure{'s are' if left > 1 else ' is'} unexplained."
        return " ".join(text for text, count in ((unknown, left), (known, faults)) if count)


def explanation(results: Iterable[Result]) -> str:
    counts = Explanation()
    for result in results:
        counts.add(result)
    return str(counts)


def size(result: Result) -> tuple[float, str]:
    return math.inf if result.elements is None else result.elements, result.case
