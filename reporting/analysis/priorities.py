"""What to fix first: a heading for each fault across all flows, by the harm that it does."""

import enum
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from etconform.harness.result import Result
from etconform.reporting.analysis.support import Support

_NON_FINITE = {"nan", "inf"}
_UNUSUAL = {"wide", "huge", "tiny", "offset", "halves", "large", "zeros", *_NON_FINITE}


class Harm(enum.StrEnum):
    """The worst comes first."""

    SILENT = "Silently wrong on ordinary values"
    CRASHES = "Crashes or hangs"
    REFUSED = "Refused with an error"
    UNUSUAL = "Only on unusual values"
    NON_FINITE = "Only with NaN or infinity"

    @classmethod
    def of(cls, failure: Result) -> "Harm":
        if (sets := failure.failing_sets.keys()) and sets <= _UNUSUAL:
            return cls.NON_FINITE if sets <= _NON_FINITE else cls.UNUSUAL
        by_kind = {Support.WRONG: cls.SILENT, Support.CRASHES: cls.CRASHES}
        return by_kind.get(Support.of(failure), cls.REFUSED)


@dataclass(frozen=True)
class Heading:
    """A known fault, or else a signature. A failure with two faults stands under both."""

    name: str
    is_known: bool
    members: Sequence[Result]

    @property
    def harm(self) -> Harm:
        alone = [result for result in self.members if not result.faults[1:]]
        return min(map(Harm.of, alone or self.members), key=list(Harm).index)

    @property
    def note(self) -> str:
        return next(filter(None, (r.fault_notes.get(self.name) for r in self.members)), "")


def headings(results: Iterable[Result]) -> list[Heading]:
    """Of equal harm, the unexplained come first, and then the common."""
    groups: dict[tuple[bool, str], list[Result]] = defaultdict(list)
    for result in (result for result in results if result.result.failed):
        for name in result.faults or [result.signature or result.result.name]:
            groups[bool(result.faults), name].append(result)
    found = [
        Heading(name, is_known, members) for (is_known, name), members in sorted(groups.items())
    ]
    return sorted(found, key=lambda h: (list(Harm).index(h.harm), h.is_known, -len(h.members)))
