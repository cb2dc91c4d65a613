"""What a flow does with each operator, and the parameters that decide it."""

import enum
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from etconform.harness.result import Outcome, Result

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
    """`text` holds for `cases` of the operator's cases on the flow, and for no passing one."""

    operator: str
    flow: str
    support: Support
    text: str
    cases: int


def rules(results: Sequence[Result]) -> list[Rule]:
    """The worst first."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        groups[result.base_name, result.flow].append(result)
    found = [
        Rule(operator, flow, *rule)
        for (operator, flow), group in sorted(groups.items())
        for rule in _of_operator(group)
    ]
    return sorted(found, key=lambda rule: list(Support).index(rule.support))


def _of_operator(results: Sequence[Result]) -> Iterator[tuple[Support, str, int]]:
    kinds: dict[tuple[Support, bool], list[Result]] = defaultdict(list)
    for result in results:
        kinds[_kind(result), _only_on_later_inputs(result)].append(result)
    passing = kinds.pop((Support.RIGHT, False), []) + kinds.pop((Support.ONLY_LOWERED, False), [])
    kinds.pop((Support.SKIPPED, False), None)
    # These are right on ordinary inputs, so they bear witness against the other faults.
    mostly_right = [result for (_, later), own in kinds.items() if later for result in own]
    for (support, later), own in kinds.items():
        sets = sorted({name for result in own for name in result.failing_sets})
        what = f"{support} on the inputs {', '.join(sets)}" if later else str(support)
        good = passing if later else passing + mostly_right
        if len(own) == len(results):
            yield support, f"{what} in every case", len(own)
            continue
        good = good or [result for result in results if _kind(result) != support]
        for condition, count in _conditions(own, good):
            yield support, f"{what} {condition}", count


def _kind(result: Result) -> Support:
    left_alone = result.result == Outcome.LOWERED_ONLY and not result.partitions
    return Support.NOT_DELEGATED if left_alone else Support.of(result)


def _only_on_later_inputs(result: Result) -> bool:
    first = next(iter(result.input_sets.values()), "")
    return result.result.failed and first.startswith("SUCCESS") and bool(result.failing_sets)


def _conditions(bad: Sequence[Result], good: Sequence[Result]) -> Iterator[tuple[str, int]]:
    """A greedy cover of `bad`, by conditions on one or two parameters that no `good` case meets."""
    names = sorted({name for result in (*bad, *good) for name in result.params} - {"sample"})
    keys = [key for size in (1, 2) for key in itertools.combinations(names, size)]
    innocent = {key: {_values(result, key) for result in good} for key in keys}
    left = list(bad)
    for _ in range(_MOST_CONDITIONS):
        options = (option for key in keys for option in _options(key, left, innocent[key]))
        # One parameter says more than two, so a pair must explain more to win.
        best = max(options, key=lambda o: (o[2], -len(o[0]), -len(o[1])), default=None)
        if not best:
            break
        key, values, count = best
        yield f"when {_phrase(key, values, innocent[key])}", count
        left = [result for result in left if _values(result, key) not in values]
    if left:
        other = "other " * (len(left) < len(bad))
        yield f"in {other}cases that no one or two parameters set apart", len(left)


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
    given = [value for value in good if value != DEFAULT] or good
    if len(bad) > len(given) and DEFAULT not in bad:
        others = f" ({', '.join(bad)} tried)"
        return f"{key[0]} is not {' or '.join(given)}{others}"
    return f"{key[0]} is {' or '.join(bad)}"
