"""The operators that a backend takes in some form, and that no case of a run has put to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from etconform.harness.graph import delegation
from etconform.harness.result import Blame, Outcome, Result
from etconform.harness.units import counted, listed


@dataclass
class Untested:
    """`claimed` has what the flow declares, and what it took in a search for forms."""

    flow: str
    claimed: set[str] = field(default_factory=set)
    _reached: set[str] = field(default_factory=set)

    def add(self, result: Result) -> None:
        if result.result != Outcome.SKIPPED:
            self._reached.update(result.delegated_ops)
        if result.result == Outcome.LOWER_FAIL and result.blame == Blame.BACKEND:
            # Nothing says what it took, but the case's own operator has been put to it.
            self._reached.add(result.case.partition("[")[0].rpartition("/")[2])

    @property
    def operators(self) -> list[str]:
        return sorted(delegation.working(self.claimed) - delegation.working(self._reached))

    def lines(self) -> Iterator[str]:
        if operators := self.operators:
            count = counted(len(operators), "operator")
            yield f"\nUntested: {self.flow} claims {count} that no case of this run got it to take."
            yield from listed(operators)
