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
    """A known fault, or else a signature on one `flow`. A failure with two faults is under both."""

    name: str
    flow: str
    members: Sequence[Result]

    @property
    def is_known(self) -> bool:
        return not self.flow

    @property
    def harm(self) -> Harm:
        alone = [result for result in self.members if not result.faults[1:]]
        return min(map(Harm.of, alone or self.members), key=list(Harm).index)

    @property
    def note(self) -> str:
        return next(filter(None, (r.fault_notes.get(self.name) for r in self.members)), "")


def headings(results: Iterable[Result]) -> list[Heading]:
    """Of equal harm, the largest come first. Two backends may give one text for unlike reasons."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in (result for result in results if result.result.failed):
        for name in result.faults or [result.signature or result.result.name]:
            groups[name, "" if result.faults else result.flow].append(result)
    found = [Heading(*key, members) for key, members in sorted(groups.items())]
    return sorted(found, key=lambda h: (list(Harm).index(h.harm), -len(h.members), h.is_known))
