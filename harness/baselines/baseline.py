"""Baselines: what a flow is known to get wrong or leave undelegated, as text for review.

docs/baselines.md describes the format.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

from etconform.harness.baselines.braces import contract, expand
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.tier import TIERS, Tier

# Format 2 adds figures, format 3 cases beyond the tier, format 4 the processor, format 5
# faults, and format 6 the vendor's packages. The lowest that will do is written.
FORMAT = 6
TITLE = "# An etconform baseline. Rewrite it with --update_baseline."
_MOST_BYTES = 64 * 2**20
_MOST_CASES = 1_000_000
_SEPARATOR = " | "
_FAULTS, _NO_FAULTS = "faults:", "none"


@dataclass(frozen=True)
class Environment:
    """What a baseline's entries depend on, beside the suite and the flow."""

    executorch: str
    platform: str
    executor: str
    seed: str
    options: str = "none"
    processor: str = NATIVE

    def differences(self, other: "Environment") -> list[str]:
        ours, theirs = asdict(self), asdict(other)
        return [name for name in ours if ours[name] != theirs[name]]


@dataclass(frozen=True, order=True)
class Finding:
    """What the cases under one heading share. Blame is there for the reader, and is not gated."""

    outcome: Outcome
    stage: str = ""
    signature: str = ""
    blame: str = field(default="", compare=False)

    def __str__(self) -> str:
        if self.outcome.passed:
            return self.outcome.name
        return _SEPARATOR.join((self.outcome.name, self.stage, self.blame, self.signature)).strip()


@dataclass(frozen=True)
class Entry:
    """One allowed outcome of a case. `optional_sets` may fail or not.

    The `figure` of a missed bound is there for the reader, and is not gated. A failure that had
    `faults` must still have some. They are None where none were sought.
    """

    finding: Finding
    sets: frozenset[str] = frozenset()
    optional_sets: frozenset[str] = frozenset()
    undelegated: tuple[tuple[str, int], ...] = ()
    figure: str = field(default="", compare=False)
    faults: tuple[str, ...] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, result: Result, delegates: bool) -> "Entry":
        finding = Finding(result.result)
        if not result.result.passed:
            finding = Finding(result.result, result.stage, result.signature, result.blame or "-")
        sets = frozenset(
            name if outcome == result.result else f"{name}:{outcome.name}"
            for name, outcome in result.failing_sets.items()
        )
        undelegated = tuple(sorted(result.undelegated_ops.items())) if delegates else ()
        faults = tuple(result.faults) if result.faults_sought else None
        return cls(finding, sets, undelegated=undelegated, figure=result.figure, faults=faults)

    def same_finding(self, seen: "Entry") -> bool:
        if self.faults and seen.faults == ():
            return False
        return self.finding == seen.finding and seen.sets - self.optional_sets == self.sets

    def allows(self, seen: "Entry") -> bool:
        return self.same_finding(seen) and self.undelegated == seen.undelegated

    def details(self) -> list[str]:
        sets = sorted([*self.sets, *(f"{name}?" for name in self.optional_sets)])
        counts = [name if count == 1 else f"{name}*{count}" for name, count in self.undelegated]
        parts = {"sets": sets, "undelegated": counts, "figure": self.figure.split()}
        return [f"{key}: {' '.join(values)}" for key, values in parts.items() if values]

    def __str__(self) -> str:
        faults = [f"{_FAULTS} {' '.join(self.faults)}"] if self.faults else []
        return _SEPARATOR.join([str(self.finding), *self.details(), *faults])


# What is expected of a case that a baseline does not list.
CLEAN = (Entry(Finding(Outcome.SUCCESS)),)


@dataclass(frozen=True)
class Baseline:
    """
    Attributes:
        tier: The largest tier whose cases are all recorded, if there is one.
        begun: A larger tier that the file was started with, and has only a part of.
        lists_beyond: Whether the entries beyond `tier` count. They are the only cases recorded
            there, so those that pass are listed too.
        packages: The versions of the vendor's, at the last update.
    """

    environment: Environment
    tier: Tier | None
    entries: Mapping[str, tuple[Entry, ...]]
    begun: Tier | None = None
    lists_beyond: bool = False
    packages: Mapping[str, str] = field(default_factory=dict)

    def records(self, case_id: str, tier: Tier) -> bool:
        within = self.tier is not None and tier <= self.tier
        return within or (self.lists_beyond and case_id in self.entries)


def render(baseline: Baseline) -> str:
    has_figures = any(entry.figure for entries in baseline.entries.values() for entry in entries)
    tiers = [] if baseline.tier is None else [str(baseline.tier)]
    tiers += [] if baseline.begun is None else [f"part of {baseline.begun}"]
    header = {
        "format": 3 if baseline.lists_beyond else 2 if has_figures else 1,
        **asdict(baseline.environment),
        "tier": ", ".join(tiers),
    }
    if baseline.environment.processor == NATIVE:
        del header["processor"]
    else:
        header["format"] = 4
    sections: dict[tuple[str, ...], list[tuple[str, Entry]]] = defaultdict(list)
    for case, entries in baseline.entries.items():
        for entry in entries:
            sections[entry.faults or ()].append((case, entry))
    rest = sections.pop((), [])
    if sections:
        header["format"] = 5
    if baseline.packages:
        pins = " ".join(f"{name}=={own}" for name, own in sorted(baseline.packages.items()))
        header |= {"format": 6, "packages": pins}
    lines = [TITLE, *(f"{key}: {value}" for key, value in header.items())]
    if sections:
        lines += _headings([own for own in rest if own[1].finding.outcome.failed])
        rest = [own for own in rest if not own[1].finding.outcome.failed]
        for faults, listed in sorted(sections.items()):
            lines += ["", f"{_FAULTS} {' '.join(faults)}", *_headings(listed)[1:]]
        lines += ["", f"{_FAULTS} {_NO_FAULTS}"] * bool(rest)
    return "\n".join([*lines, *_headings(rest)]) + "\n"


def _headings(listed: list[tuple[str, Entry]]) -> list[str]:
    by_heading: dict[tuple[int, str], dict[tuple[str, ...], list[str]]] = defaultdict(dict)
    for case, entry in listed:
        heading = -entry.finding.outcome, str(entry.finding)
        by_heading[heading].setdefault(tuple(entry.details()), []).append(case)
    lines = []
    for (_, title), by_details in sorted(by_heading.items()):
        rows = ([ids, *details] for details, cases in by_details.items() for ids in contract(cases))
        lines += ["", title, *sorted("  " + _SEPARATOR.join(row) for row in rows)]
    return lines


def read(path: Path) -> Baseline:
    header = {"processor": NATIVE, "packages": ""}
    entries: dict[str, tuple[Entry, ...]] = {}
    finding, faults = None, None
    for number, line in enumerate(map(str.strip, lines_of(path)), start=1):
        if not line or line.startswith("#"):
            continue
        try:
            if found := heading(line):
                finding = found
            elif line.startswith(_FAULTS):
                faults = tuple(name for name in line.split()[1:] if name != _NO_FAULTS) or None
            elif finding:
                ids, entry = _entry(line, finding)
                for case in expand(ids):
                    entries[case] = (*entries.get(case, ()), replace(entry, faults=faults))
                if len(entries) > _MOST_CASES:
                    raise ValueError(f"it lists more than {_MOST_CASES} cases")
            else:
                header.update([_header_field(line)])
        except ValueError as error:
            raise UsageError(f"{path}:{number}: damaged baseline: {error}: {line[:80]!r}") from None
    if absent := [key for key in _HEADER_KEYS if key not in header]:
        raise UsageError(f"{path}:1: damaged baseline: the header lacks {', '.join(absent)}")
    environment = Environment(**{f.name: header[f.name] for f in fields(Environment)})
    tier, begun = _tiers(header["tier"])
    packages = dict(pin.partition("==")[::2] for pin in header["packages"].split())
    return Baseline(environment, tier, entries, begun, int(header["format"]) >= 3, packages)


_HEADER_KEYS = ("format", *(f.name for f in fields(Environment)), "tier", "packages")


def lines_of(path: Path) -> list[str]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError(f"{path}: a baseline may hold at most {_MOST_BYTES >> 20} MiB")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{number}: damaged baseline: it is not UTF-8") from None
    return re.split(r"\r\n|\r|\n", text)


def _header_field(line: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in line.partition(":"))
    if key not in _HEADER_KEYS or not value:
        raise ValueError("expected a header field or a result's name")
    if key == "format" and value not in map(str, range(1, FORMAT + 1)):
        raise ValueError(f"this etconform reads formats up to {FORMAT}, so upgrade it")
    if key == "tier":
        _tiers(value)
    return key, value


def _tiers(text: str) -> tuple[Tier | None, Tier | None]:
    """Of "core", "part of full", or "core, part of full"."""
    name = f"({'|'.join(TIERS)})"
    if text in TIERS:
        return TIERS[text], None
    if found := re.fullmatch(f"(?:{name}, )?part of {name}", text):
        return TIERS.get(found[1]), TIERS[found[2]]
    raise ValueError(f"the tier is one of {', '.join(TIERS)}")


def heading(line: str) -> Finding | None:
    name, *rest = (part.strip() for part in line.split("|", 3))
    if name not in Outcome.__members__:
        return None
    outcome = Outcome[name]
    if outcome.passed and not rest:
        return Finding(outcome)
    if outcome.passed or len(rest) != 3 or rest[0] not in set(Stage):
        raise ValueError("expected a success alone, or RESULT | stage | blame | signature")
    stage, blame, signature = rest
    return Finding(outcome, stage, signature, blame)


def _entry(line: str, finding: Finding) -> tuple[str, Entry]:
    case, *details = (part.strip() for part in line.split("|"))
    if not re.fullmatch(r"\w+/[\w.-]+(\[.+\])?", case):
        raise ValueError("expected a case id or a result's name")
    found: dict[str, list[str]] = {"sets": [], "undelegated": [], "figure": []}
    for key, _, values in (detail.partition(":") for detail in details):
        if key not in found or not values.split():
            raise ValueError('expected "sets: ...", "undelegated: ..." or "figure: ..."')
        found[key] = values.split()
    counts = (item.partition("*") for item in found["undelegated"])
    return case, Entry(
        finding,
        frozenset(name for name in found["sets"] if not name.endswith("?")),
        frozenset(name[:-1] for name in found["sets"] if name.endswith("?")),
        tuple(sorted((name, int(count or 1)) for name, _, count in counts)),
        " ".join(found["figure"]),
    )
