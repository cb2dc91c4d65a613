"""What a flow does with each operator, and the parameters that decide it."""

import enum
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from etconform.harness.result import Blame, Outcome, Result

# The value of a parameter that a case's id leaves out.
DEFAULT = "the default"
_MOST_CONDITIONS = 6


class Support(enum.StrEnum):
    """The worst comes first."""

    WRONG = "wrong"
    CRASHES = "crashes"
    REFUSED = "refused"
    SKIPPED = "skipped"
    ONLY_LOWERED = "only lowered"
    NOT_DELEGATED = "not delegated"
    RIGHT = "right"

    @classmethod
    def of(cls, result: Result) -> "Support":
        return _BY_OUTCOME.get(result.result, cls.REFUSED)


_BY_OUTCOME = {
    Outcome.SUCCESS: Support.RIGHT,
    Outcome.SUCCESS_UNDELEGATED: Support.NOT_DELEGATED,
    Outcome.SKIPPED: Support.SKIPPED,
    Outcome.OUTPUT_MISMATCH_FAIL: Support.WRONG,
    Outcome.CRASH: Support.CRASHES,
    Outcome.TIMEOUT: Support.CRASHES,
    Outcome.LOWERED_ONLY: Support.ONLY_LOWERED,
}


@dataclass(frozen=True)
class Rule:
    """`text` holds for `cases` of the operator's cases on the flow, and for no `RIGHT` one."""

    operator: str
    flow: str
    support: Support
    text: str
    cases: int


def rules(results: Sequence[Result]) -> list[Rule]:
    """The worst first."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        groups[result.base_name, result.column].append(result)
    found = [
        Rule(operator, flow, *rule)
        for (operator, flow), group in sorted(groups.items())
        for rule in _of_operator(group)
    ]
    return sorted(found, key=lambda rule: list(Support).index(rule.support))


def _of_operator(results: Sequence[Result]) -> Iterator[tuple[Support, str, int]]:
    groups: dict[tuple[Support, bool, Blame | None], list[Result]] = defaultdict(list)
    passing = []
    for result in results:
        if (kind := _kind(result)) in (Support.RIGHT, Support.ONLY_LOWERED):
            passing.append(result)
        elif kind != Support.SKIPPED:
            groups[kind, _only_on_later_inputs(result), result.blame].append(result)
    # These are right on ordinary inputs, so they bear witness against the other faults.
    mostly_right = list(filter(_only_on_later_inputs, results))
    for (kind, later, blame), own in groups.items():
        sets = sorted({name for result in own for name in result.failing_sets})
        what = kind + f" on the inputs {', '.join(sets)}" * later
        whose = f" (blame: {blame})" if blame not in (None, Blame.BACKEND) else ""
        good = passing if later else passing + mostly_right
        cases = {result.case for result in own}
        rest = [result for result in results if result.case not in cases]
        if not rest:
            yield kind, f"{what} in every case{whose}", len(own)
        elif not good and own[1:] and blame == Blame.BACKEND and later:
            yield kind, f"{what}, and right in no case that is delegated", len(own)
        else:
            for condition, count in _conditions(own, good or rest):
                yield kind, f"{what} {condition}{whose}", count


def _kind(result: Result) -> Support:
    left_alone = result.result == Outcome.LOWERED_ONLY and not result.partitions
    return Support.NOT_DELEGATED if left_alone else Support.of(result)


def _only_on_later_inputs(result: Result) -> bool:
    first = next(iter(result.input_sets.values()), "")
    return result.result.failed and first.startswith("SUCCESS") and bool(result.failing_sets)


def _conditions(bad: Sequence[Result], good: Sequence[Result]) -> list[tuple[str, int]]:
    """Names what sets the bad cases apart, or else the good ones, if that is shorter."""
    (found, left), (exceptions, unexplained) = _cover(bad, good), _cover(good, bad)
    if exceptions and not unexplained and len(exceptions) < len(found) + bool(left):
        return [(f"unless {', or '.join(text for text, _ in exceptions)}", len(bad))]
    rest = f"in {'other ' * bool(found)}cases that no one or two parameters set apart"
    return [(f"when {text}", count) for text, count in found] + [(rest, left)] * bool(left)


def _cover(these: Sequence[Result], others: Sequence[Result]) -> tuple[list[tuple[str, int]], int]:
    """Conditions on one or two parameters that none of the `others` meets, chosen greedily, each
    with the number of `these` that it adds; and how many are left."""
    names = sorted({name for result in (*these, *others) for name in result.params} - {"sample"})
    keys = [key for size in (1, 2) for key in itertools.combinations(names, size)]
    innocent = {key: {_values(result, key) for result in others} for key in keys}
    found, left = list[tuple[str, int]](), list(these)
    while left and len(found) < _MOST_CONDITIONS:
        options = (option for key in keys for option in _options(key, left, innocent[key]))
        # One parameter says more than two, so a pair must explain more to win.
        best = max(options, key=lambda o: (o[2], -len(o[0]), -len(o[1])), default=None)
        if not best:
            break
        key, values, count = best
        found.append((_phrase(key, values, innocent[key]), count))
        left = [result for result in left if _values(result, key) not in values]
    return found, len(left)


_Values = tuple[str, ...]


def _values(result: Result, key: _Values) -> _Values:
    return tuple(result.params.get(name, DEFAULT) for name in key)


def _options(
    key: _Values, left: Sequence[Result], innocent: set[_Values]
) -> Iterator[tuple[_Values, list[_Values], int]]:
    counts = Counter(values for result in left if (values := _values(result, key)) not in innocent)
    if len(key) == 2:
        yield from ((key, [values], count) for values, count in counts.items())
    elif counts:
        yield key, sorted(counts), counts.total()


def _phrase(key: _Values, guilty: list[_Values], innocent: set[_Values]) -> str:
    if len(key) == 2:
        return " and ".join(f"{name} is {value}" for name, value in zip(key, *guilty, strict=True))
    bad, good = [value for (value,) in guilty], sorted(value for (value,) in innocent)
    if len(bad) > len(good) and DEFAULT not in bad:
        return f"{key[0]} is not {' or '.join(good)} ({', '.join(bad)} tried)"
    return f"{key[0]} is {' or '.join(bad)}"
