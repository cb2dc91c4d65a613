"""What a worker says, when it has several cases: in a batch, or in a pack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from etconform.harness.evidence import Attempt
from etconform.harness.flow import Flow
from etconform.harness.result import Stage
from etconform.harness.settings import Settings


@dataclass(frozen=True)
class AtWork:
    """If the worker dies now, or says no more, this is how the cases in these places fared."""

    places: Sequence[int]
    attempt: Attempt


@dataclass(frozen=True)
class Seen:
    """Evidence of one case. Unless it is `enough`, the case is run alone as well."""

    place: int
    attempts: Sequence[Attempt]
    enough: bool


Say = Callable[[AtWork | Seen], None]
# Runs cases together. Those of which it has seen nothing are given to another worker.
Together = Callable[[Sequence[Any], Flow, Settings, Say], None]


def following(places: Sequence[int], say: Say) -> Callable[[Attempt], None]:
    """Passes on each new stage or failure. Each input set would be too many messages."""
    told: set[object] = set()

    def progress(attempt: Attempt) -> None:
        state = attempt.facts.cpu, attempt.check, attempt.stage, len(attempt.failures)
        # A call's comparison is ours, and the next call follows at once.
        if state not in told and attempt.stage != Stage.COMPARE:
            told.add(state)
            say(AtWork(places, attempt))

    return progress
