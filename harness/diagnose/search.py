"""Finds few things that together cure a failure, in a number of tries that grows slowly."""

from collections.abc import Callable, Sequence
from typing import TypeVar

_Thing = TypeVar("_Thing")

# Says of each of several sets whether it cures. They may be tried at once.
Cures = Callable[[list[list[_Thing]]], Sequence[bool]]


def fewest(things: Sequence[_Thing], cures: Cures[_Thing], width: int = 1) -> list[_Thing]:
    """All of them are known to cure, and none not to. The earlier ones are preferred."""
    needed: list[_Thing] = []
    while count := shortest_start(things, cures, width, needed):
        needed.insert(0, things[count - 1])
        things = things[: count - 1]
    return needed


def shortest_start(
    things: Sequence[_Thing], cures: Cures[_Thing], width: int = 1, beside: Sequence[_Thing] = ()
) -> int:
    """How many of the first are needed, `beside` some others."""
    if not things or (beside and cures([[*beside]])[0]):
        return 0
    too_few, enough = 0, len(things)
    while enough - too_few > 1:
        steps = {too_few + (enough - too_few) * n // (width + 1) for n in range(1, width + 1)}
        counts = sorted(steps - {too_few})
        cured = cures([[*things[:count], *beside] for count in counts])
        enough = next((n for n, ok in zip(counts, cured, strict=True) if ok), enough)
        too_few = max([too_few, *(count for count in counts if count < enough)])
    return enough
