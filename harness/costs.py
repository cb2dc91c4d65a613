"""What a program costs, in figures that do not vary between runs, and how they have grown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from etconform.harness.result import Result
from etconform.harness.stats import Figure, Share

# Growth by this factor is a regression.
GROWTH = 1.1
# An operator that has grown by a tenth of the whole is among so many.
MOST_SHARES = 12
_TITLES = {
    Figure.BYTES: "its size in bytes",
    Figure.PLANNED_MEMORY: "its planned memory in bytes",
    Figure.PARTITIONS: "its number of partitions",
    Figure.ARITHMETIC_INSIDE: "its arithmetic inside the delegate",
    Figure.ARITHMETIC_OUTSIDE: "its arithmetic outside the delegate",
}


@dataclass(frozen=True)
class Amount:
    """One figure, and the operators that have the largest `shares` of it."""

    total: int
    shares: Sequence[Share] = ()


# By `Figure`, or by a figure and a method, as in `planned_memory@decode`.
Costs = Mapping[str, Amount]


def of(result: Result) -> Costs:
    """Nothing, unless it is of a model that made a program."""
    if not (stats := result.model) or not result.pte_bytes:
        return {}
    totals: dict[str, int | None] = {
        Figure.BYTES: result.pte_bytes + stats.data_bytes,
        Figure.PLANNED_MEMORY: stats.planned_memory_bytes,
        Figure.PARTITIONS: len(result.partitions),
        Figure.ARITHMETIC_INSIDE: stats.arithmetic_inside,
        Figure.ARITHMETIC_OUTSIDE: stats.arithmetic_outside,
        **stats.by_method,
    }
    return {
        figure: Amount(total, tuple(stats.costliest.get(figure, ())))
        for figure, total in totals.items()
        if total is not None
    }


def growth(old: Costs, new: Costs) -> Iterator[tuple[str, str]]:
    """Each figure that has grown by a tenth, or can no longer be held to that, with a sentence."""
    for figure, was in old.items() if new else ():
        if (now := new.get(figure)) is None:
            yield figure, f"{title(figure)} can no longer be counted"
        elif now.total > was.total and round(now.total / GROWTH, 6) >= was.total:
            factor = f" ({now.total / was.total:.2f} times)" if was.total else ""
            change = f"grew from {was.total:,} to {now.total:,}{factor}"
            yield figure, f"{title(figure)} {change}{_where(was, now)}"


def title(key: str) -> str:
    figure, _, method = key.partition("@")
    return f"in {method}, {_TITLES[Figure(figure)]}" if method else _TITLES[Figure(figure)]


def _where(was: Amount, now: Amount) -> str:
    if not now.shares:
        return ""
    before = {share.name: share.amount for share in was.shares}
    # The most that an operator can have had, and not be listed.
    unlisted = min(before.values()) if len(before) >= MOST_SHARES else 0
    grown = max(now.shares, key=lambda share: share.amount - before.get(share.name, unlisted))
    if grown.amount <= before.get(grown.name, unlisted):
        return f", in many places. The costliest is {now.shares[0]}"
    return f", most at {grown}"
