"""Searches among things, such as nodes, by a test that may take experiments."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from etconform.harness.diagnose.driver import Diagnosis

_Thing = TypeVar("_Thing")
# None says that the test could not be made.
Test = Callable[[_Thing], Diagnosis[bool | None]]


def plain(predicate: Callable[..., bool]) -> Callable[..., Diagnosis[bool | None]]:
    """A test that takes no experiment."""

    def test(*things: object) -> Diagnosis[bool]:
        yield []
        return predicate(*things)

    return test


def first(
    candidates: Iterable[_Thing], holds: Test[_Thing], width: int = 1
) -> Diagnosis[_Thing | None]:
    """The first in order for which the test holds, however many are tried at once."""
    waiting = iter(candidates)
    while some := list(itertools.islice(waiting, width)):
        for candidate, answer in zip(some, (yield list(map(holds, some))), strict=True):
            if answer:
                return candidate
    return None


def boundary(
    count: int, holds: Test[int], width: int = 1, hints: Sequence[int] = ()
) -> Diagnosis[int]:
    """The least number under `count` from which on the test holds, or else `count`. It bisects."""
    untried, least = list(range(count)), count
    while untried:
        places = {len(untried) * n // (width + 1) for n in range(1, width + 1)}
        tries = [n for n in hints if n in untried][:1] or [untried[at] for at in sorted(places)]
        for number, answer in zip(tries, (yield list(map(holds, tries))), strict=True):
            if answer is None:
                untried = [n for n in untried if n != number]
            elif number < least:
                least = number if answer else least
                untried = [n for n in untried if (n < number if answer else n > number)]
    return least


def shortest_start(
    things: Sequence[_Thing],
    suffice: Test[list[_Thing]],
    width: int = 1,
    beside: Sequence[_Thing] = (),
) -> Diagnosis[int]:
    """How many of the first are needed, `beside` some others. All of them are known to suffice."""
    if not things or (beside and (yield from suffice([*beside]))):
        return 0
    too_few = yield from boundary(
        len(things) - 1, lambda n: suffice([*things[: n + 1], *beside]), width
    )
    return too_few + 1


def fewest(
    things: Sequence[_Thing], suffice: Test[list[_Thing]], width: int = 1
) -> Diagnosis[list[_Thing]]:
    """All of them are known to suffice, and none not to. The earlier ones are preferred."""
    needed: list[_Thing] = []
    while count := (yield from shortest_start(things, suffice, width, needed)):
        needed.insert(0, things[count - 1])
        things = things[: count - 1]
    return needed


def pruned(
    things: Sequence[_Thing],
    suffice: Callable[[list[_Thing], _Thing], Diagnosis[bool | None]],
    order: Iterable[_Thing],
) -> Diagnosis[list[_Thing]]:
    """Without each that the rest can do without, tried in this `order`. The test is told which."""
    kept = list(things)
    for thing in order:
        fewer = [other for other in kept if other is not thing]
        if (yield from suffice(fewer, thing)):
            kept = fewer
    return kept
