"""The operators, dtypes and ranks that a flow was offered, and what it did with each."""

import enum
from collections import defaultdict
from collections.abc import Iterable, Iterator

from etconform.harness.result import Blame, Result

DTYPES = "float32 float16 bfloat16 float64 int8 uint8 int16 int32 int64 bool".split()  # noqa: SIM905
RANKS = range(6)


class Fate(enum.StrEnum):
    """The first three are of what was delegated."""

    RIGHT = "right"
    FAILED = "in a failure"
    UNJUDGED = "not judged"
    LEFT = "not delegated"


class Coverage:
    """Of one flow. A failure counts against every operator that its program delegates."""

    def __init__(self, results: Iterable[Result]) -> None:
        self._fates: dict[str, set[Fate]] = defaultdict(set)
        self._ranks: dict[str, dict[str, dict[Fate, set[int]]]] = defaultdict(dict)
        for result in results:
            fate = _fate(result)
            for name in result.delegated_ops:
                self._fates[name].add(fate)
            for name in result.undelegated_ops:
                self._fates[name].add(Fate.LEFT)
            for name, forms in result.forms.items():
                for side, dtype, rank in map(str.split, forms):
                    ranks = self._ranks[name].setdefault(dtype, defaultdict(set))
                    ranks[fate if side == "delegated" else Fate.LEFT].add(int(rank))

    @property
    def offered(self) -> list[str]:
        return sorted(self._fates)

    def operators(self, *fates: Fate) -> list[str]:
        """Those that met any of these."""
        return [name for name in self.offered if self._fates[name].intersection(fates)]

    def rows(self, name: str) -> Iterator[list[str]]:
        """A dtype, its ranks for each `Fate`, and those that were never offered."""
        for dtype, ranks in sorted(self._ranks[name].items()):
            unseen = set(RANKS).difference(*ranks.values())
            yield [dtype, *(_spans(ranks[fate]) for fate in Fate), _spans(unseen)]
        if not self._ranks[name]:
            met = ("yes" if fate in self._fates[name] else "" for fate in Fate)
            yield ["not recorded", *met, ""]

    def unseen_dtypes(self, name: str) -> list[str]:
        return [dtype for dtype in DTYPES if self._ranks[name] and dtype not in self._ranks[name]]


def _fate(result: Result) -> Fate:
    if result.result.passed and not result.weak:
        return Fate.RIGHT
    is_the_backends = result.result.failed and result.blame == Blame.BACKEND
    return Fate.FAILED if is_the_backends else Fate.UNJUDGED


def _spans(ranks: set[int]) -> str:
    """Such as "0-2, 4"."""
    starts = sorted(rank for rank in ranks if rank - 1 not in ranks)
    ends = sorted(rank for rank in ranks if rank + 1 not in ranks)
    return ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in zip(starts, ends, strict=True))
