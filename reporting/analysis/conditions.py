"""Finds the parameters of their ids that set some cases apart from the others."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from etconform.harness.result import Result

# The value of a parameter that a case's id leaves out.
DEFAULT = "the default"
_MOST_CONDITIONS = 6
_LONGEST_PLAIN = 64

_Values = tuple[str, ...]
# A condition in words, and all the cases that meet it.
Condition = tuple[str, Sequence[Result]]


class Cases:
    """Those of one operator on one flow. A set of them is an integer, with a bit for each."""

    def __init__(self, results: Sequence[Result], defaults: Mapping[str, str]) -> None:
        self._results, self._defaults = results, defaults

    def setting_apart(self, these: Sequence[Result]) -> list[Condition]:
        """None of the others meets any. It names those instead, where that is shorter."""
        if len(these) == len(self._results):
            return [("in every case", these)]
        chosen = set(map(id, these))
        ours = sum(1 << at for at, result in enumerate(self._results) if id(result) in chosen)
        others = (1 << len(self._results)) - 1 - ours
        (found, left), (exceptions, unnamed) = self._cover(ours, others), self._cover(others, ours)
        if exceptions and not unnamed and len(exceptions) < len(found) + bool(left):
            return [(f"unless {', or '.join(text for text, _ in exceptions)}", these)]
        rest = f"in {'other' if found else 'some'} cases, which no one or two parameters set apart"
        named = [(f"when {text}", members) for text, members in found]
        return [(text, self._members(cases)) for text, cases in [*named, (rest, left)] if cases]

    @functools.cached_property
    def _by_values(self) -> dict[_Values, dict[_Values, int]]:
        """For each parameter and each pair of them, the cases that have each value."""
        names = sorted({name for result in self._results for name in result.params} - {"sample"})
        found: dict[_Values, dict[_Values, int]] = {(name,): defaultdict(int) for name in names}
        for name in names:
            default = self._defaults.get(name, DEFAULT)
            for at, result in enumerate(self._results):
                found[name,][result.params.get(name, default),] |= 1 << at
        pairs = {
            first + second: {
                one + other: both
                for one, these in found[first].items()
                for other, those in found[second].items()
                if (both := these & those)
            }
            for first, second in itertools.combinations(found, 2)
        }
        return {**found, **pairs}

    def _cover(self, these: int, others: int) -> tuple[list[tuple[str, int]], int]:
        """Conditions on one or two parameters, chosen greedily, and the cases that are left."""
        options = list[tuple[_Values, list[_Values], int]]()
        for key, by_values in self._by_values.items():
            free = {values: cases for values, cases in by_values.items() if not cases & others}
            if len(key) == 2:
                options += [(key, [values], cases) for values, cases in free.items()]
            elif free:
                options.append((key, sorted(free), sum(free.values())))
        found, left = list[tuple[str, int]](), these
        while (options := [o for o in options if o[2] & left]) and len(found) < _MOST_CONDITIONS:
            # One parameter says more than two, so a pair must explain more to win.
            ranks = [((cases & left).bit_count(), -len(k), -len(v)) for k, v, cases in options]
            key, values, cases = options[ranks.index(max(ranks))]
            found.append((_phrase(key, values, self._by_values[key].keys() - set(values)), cases))
            left &= ~cases
        return found, left

    def _members(self, cases: int) -> list[Result]:
        return [result for at, result in enumerate(self._results) if cases >> at & 1]


def is_plain(condition: str) -> bool:
    """Whether it is short, and has neither a double negative nor a list of exceptions."""
    is_knotty = condition.startswith("unless") and (", or " in condition or " not " in condition)
    return len(condition) <= _LONGEST_PLAIN and "set apart" not in condition and not is_knotty


def _phrase(key: _Values, values: list[_Values], taken: set[_Values]) -> str:
    if len(key) == 2:
        return " and ".join(f"{name} is {value}" for name, value in zip(key, *values, strict=True))
    ours, theirs = [value for (value,) in values], sorted(value for (value,) in taken)
    if len(ours) > len(theirs) and not any(value.startswith(DEFAULT) for value in ours):
        return f"{key[0]} is not {' or '.join(theirs)} ({', '.join(ours)} tried)"
    return f"{key[0]} is {' or '.join(ours)}"
