"""Carries users' `#` comments from a baseline's text to its rewritten text."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from etconform.harness.baselines import baseline, cost_lines
from etconform.harness.baselines.braces import expand


def carried(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines of `new`, with each comment of `old` above the line that it stood above.

    One whose line is gone goes to the end, followed by that line as a comment.
    """
    if not any(map(_is_comment, old)):
        return list(new)
    places: dict[Hashable, int] = {}
    for number, names in enumerate(_names(new)):
        for name in names:
            places.setdefault(name, number)
    above: dict[int, list[str]] = defaultdict(list)
    waiting: list[str] = []
    orphans: list[str] = []
    for line, names in zip(old, _names(old), strict=True):
        if _is_comment(line):
            waiting.append(line.rstrip())
        elif names and waiting:
            place = next((places[name] for name in names if name in places), None)
            if place is None:
                orphans += [*waiting, f"# That stood above: {line.strip()}"]
            else:
                above[place] += waiting
            waiting = []
    lines = [text for number, line in enumerate(new) for text in (*above.get(number, ()), line)]
    return [*lines, "", *waiting, *orphans] if waiting or orphans else lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and line.strip() != baseline.TITLE


def _names(lines: Sequence[str]) -> Iterator[list[Hashable]]:
    """What each line is known by in another version of its file, the most exact first."""
    heading, is_of_costs = None, False
    for line in map(str.strip, lines):
        if not line or line.startswith("#"):
            yield [line] if line == baseline.TITLE else []
        elif finding := baseline.heading(line):
            heading, is_of_costs = finding, False
            yield [str(finding), finding]
        elif is_of_costs or line == cost_lines.HEADING:
            is_of_costs = True
            yield [" ".join(line.partition(":")[0].split())]
        elif heading:
            cases = expand(line.partition("|")[0].strip())
            yield [*((heading, case) for case in cases), *cases]
        else:
            yield [line.partition(":")[0].strip()]
