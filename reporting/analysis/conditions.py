"""Finds the parameters of their ids that set some cases apart from the others."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from etconform.harness.result import Result

# The value of a parameter that a case's id leaves out.
DEFAULT = "the default"
_MOST_CONDITIONS = 6

_Values = tuple[str, ...]
# A condition in words, and all the cases that meet it.
Condition = tuple[str, Sequence[Result]]


def setting_apart(
    these: Sequence[Result], others: Sequence[Result], defaults: Mapping[str, str]
) -> list[Condition]:
    """None of the `others` meets any. It names those instead, where that is shorter."""
    if not others:
        return [("in every case", these)]
    search = _Search(defaults)
    (found, left), (exceptions, unnamed) = search.cover(these, others), search.cover(others, these)
    if exceptions and not unnamed and len(exceptions) < len(found) + bool(left):
        return [(f"unless {', or '.join(text for text, _ in exceptions)}", these)]
    rest = f"in {'other' if found else 'some'} cases, which no one or two parameters set apart"
    named = [(f"when {text}", members) for text, members in found]
    return [*named, (rest, left)] if left else named


@dataclass(frozen=True)
class _Search:
    defaults: Mapping[str, str]

    def cover(
        self, these: Sequence[Result], others: Sequence[Result]
    ) -> tuple[list[Condition], list[Result]]:
        """Conditions on one or two parameters, chosen greedily, and the cases that are left."""
        names = sorted({name for r in (*these, *others) for name in r.params} - {"sample"})
        keys = [key for size in (1, 2) for key in itertools.combinations(names, size)]
        taken = {key: {self._values(result, key) for result in others} for key in keys}
        found, left = list[Condition](), list(these)
        while left and len(found) < _MOST_CONDITIONS:
            options = (option for key in keys for option in self._options(key, left, taken[key]))
            # One parameter says more than two, so a pair must explain more to win.
            best = max(options, key=lambda o: (o[2], -len(o[0]), -len(o[1])), default=None)
            if not best:
                break
            key, values, _ = best
            if len(key) == 1:
                values = sorted({self._values(result, key) for result in these} - taken[key])
            members = [result for result in these if self._values(result, key) in values]
            found.append((_phrase(key, values, taken[key]), members))
            left = [result for result in left if self._values(result, key) not in values]
        return found, left

    def _values(self, result: Result, key: _Values) -> _Values:
        return tuple(result.params.get(name, self.defaults.get(name, DEFAULT)) for name in key)

    def _options(
        self, key: _Values, left: Sequence[Result], taken: set[_Values]
    ) -> Iterator[tuple[_Values, list[_Values], int]]:
        counts = Counter(v for result in left if (v := self._values(result, key)) not in taken)
        if len(key) == 2:
            yield from ((key, [values], count) for values, count in counts.items())
        elif counts:
            yield key, list(counts), counts.total()


def _phrase(key: _Values, values: list[_Values], taken: set[_Values]) -> str:
    if len(key) == 2:
        return " and ".join(f"{name} is {value}" for name, value in zip(key, *values, strict=True))
    ours, theirs = [value for (value,) in values], sorted(value for (value,) in taken)
    if len(ours) > len(theirs) and not any(value.startswith(DEFAULT) for value in ours):
        return f"{key[0]} is not {' or '.join(theirs)} ({', '.join(ours)} tried)"
    return f"{key[0]} is {' or '.join(ours)}"
