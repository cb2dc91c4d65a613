"""A profile as text, and as one HTML page."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from etconform.harness import units
from etconform.harness.cost.anatomy import Anatomy, Finding, Part, Place, Profile, Ratio, Resource
from etconform.reporting import files
from etconform.reporting.formats import pages
from etconform.reporting.report import aligned, printable

_ROWS, _ROWS_OF_A_PAGE, _MOST_FINDINGS = 8, 200, 6
# What the model needs ranks below waste of the same size.
_OF_WHAT_IS_NEEDED, _LEAST_SCORE = 0.5, 0.04
# A weight with so much of a program is worth a sentence.
_LARGE_WEIGHT, _LARGE_BYTES = 0.25, 250_000
MACHINE = "Times are this machine's, and not a phone's."


@dataclass(frozen=True)
class Row:
    amount: float
    shown: str
    place: Place
    remark: str


@dataclass(frozen=True)
class Section:
    """Its rows are worst first."""

    title: str
    rows: Sequence[Row]
    whole: float

    def table(self, most: int) -> list[list[str]]:
        body = [
            [
                units.share(min(1, r.amount / self.whole)),
                r.shown,
                r.place.operator,
                r.place.where,
                r.remark,
            ]
            for r in self.rows[:most]
        ]
        if rest := self.rows[most:]:
            share = units.share(min(1, sum(row.amount for row in rest) / self.whole))
            body.append([share, "", units.counted(len(rest), "other"), "", ""])
        return body


def ranked(anatomy: Anatomy) -> list[Finding]:
    """Worst first, by the share of its resource that each takes."""

    def score(finding: Finding) -> float:
        return finding.share * (1 if finding.is_waste else _OF_WHAT_IS_NEEDED)

    every = sorted([*anatomy.findings, *_large_weights(anatomy)], key=score, reverse=True)
    return [one for one in every if one.is_gross or score(one) >= _LEAST_SCORE][:_MOST_FINDINGS]


def lines(profile: Profile) -> Iterator[str]:
    yield from map(printable, profile.contents)
    if findings := ranked(profile.anatomy):
        yield "\nWhat costs most, worst first:"
    for number, finding in enumerate(findings, start=1):
        text = printable(" ".join(f"{finding.resource.title()}: {finding.text}".split()))
        yield textwrap.fill(
            text,
            100,
            initial_indent=f"{number:3}. ",
            subsequent_indent=" " * 5,
            break_long_words=False,
            break_on_hyphens=False,
        )
    for section in _sections(profile):
        yield printable(f"\n{section.title}")
        yield from aligned([[f"{share:>6}", *rest] for share, *rest in section.table(_ROWS)])
    if notes := _notes(profile):
        yield printable("\n" + "\n".join(notes))


def write(title: str, remarks: Sequence[str], profile: Profile, path: Path) -> None:
    sections = [
        {
            "title": s.title,
            "rows": s.table(_ROWS_OF_A_PAGE),
            "shares": [r.amount / s.whole for r in s.rows],
        }
        for s in _sections(profile)
    ]
    page = pages.render(
        "profile.html",
        title=title,
        remarks=[*remarks, *_notes(profile)],
        contents=profile.contents,
        findings=ranked(profile.anatomy),
        sections=sections,
    )
    files.write(path, page)


def against(new: Anatomy, old: Anatomy, ratios: Sequence[Ratio]) -> Iterator[str]:
    rows = [
        [title, *map(shown, map(figure, (old, new)))]
        for title, figure, shown in (
            ("size", lambda one: one.size, units.size),
            ("planned memory", lambda one: one.planned_memory, units.size),
            ("partitions", _partitions, str),
        )
    ]
    rows += [[one.method, units.duration(one.old), units.duration(one.new)] for one in ratios]
    yield from aligned([["", "old", "new"], *rows])
    for one in ratios:
        word = "slower" if one.is_slower else "faster" if one.is_faster else "no clear difference"
        interval = f"99% interval {one.low:.2f} to {one.high:.2f}, over {one.rounds} loads"
        text = f"{one.method}: {word}. It takes {one.ratio:.2f} times as long ({interval})."
        yield printable(f"{text} {one.note}".strip())


def _partitions(anatomy: Anatomy) -> int:
    return sum(bool(step.backend) for steps in anatomy.steps.values() for step in steps.values())


def _notes(profile: Profile) -> list[str]:
    return [*profile.notes, MACHINE] if profile.timings else profile.notes


def _sections(profile: Profile) -> Iterator[Section]:
    anatomy = profile.anatomy
    for timing in profile.timings:
        low, median, high = timing.latency
        spread = f"{units.milliseconds(low)}-{units.milliseconds(high)}"
        calls = units.counted(timing.calls, "call")
        title = f"Time of {timing.method}: {units.duration(median)} ({spread}, over {calls})"
        rows = [Row(t.seconds, units.duration(t.seconds), t.place, t.side) for t in timing.times]
        yield Section(title, rows, sum(row.amount for row in rows) or 1)
    for title, parts, whole in (
        ("Planned memory", anatomy.memory, anatomy.planned_memory),
        ("Size", anatomy.weights, anatomy.size),
    ):
        yield Section(f"{title}: {units.size(whole)}", _by_place(parts), whole or 1)


def _by_place(parts: Iterable[Part]) -> list[Row]:
    groups: dict[Place, list[Part]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: -part.size):
        groups[part.place].append(part)
    rows = []
    for place, (largest, *others) in groups.items():
        size, more = largest.size + sum(p.size for p in others), f" and {len(others)} more"
        rows.append(Row(size, units.size(size), place, largest.what + (more if others else "")))
    return sorted(rows, key=lambda row: -row.amount)


def _large_weights(anatomy: Anatomy) -> Iterator[Finding]:
    """Unless more is said of that place already."""
    told = " ".join(one.text for one in anatomy.findings if one.resource == Resource.SIZE)
    for row in _by_place(anatomy.weights):
        share = row.amount / anatomy.size
        # A delegate's own bytes have no dtype, and no advice.
        if (
            row.remark
            and share >= _LARGE_WEIGHT
            and row.amount >= _LARGE_BYTES
            and str(row.place) not in told
        ):
            text = (
                f"{row.place} is {row.shown}, or {units.share(share)} of the program: "
                f"{row.remark}. Make it smaller, quantize it, or compute it from something smaller."
            )
            yield Finding(Resource.SIZE, share, row.place, text, is_waste=False)
