"""Baselines: what a flow is known to get wrong or leave undelegated, as text for review.

docs/baselines.md describes the format.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

from etconform.harness import machine
from etconform.harness.baselines import cost_lines
from etconform.harness.baselines.braces import contract, expand
from etconform.harness.costs import Costs
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.tier import TIERS, Tier

FORMAT = 8
TITLE = "# An etconform baseline. Rewrite it with --update_baseline."
_MOST_BYTES = 64 * 2**20
_MOST_CASES = 1_000_000
_SEPARATOR = " | "
_FAULTS, _NO_FAULTS = "faults:", "none"
_DETAILS = ("sets", "snr", "company", "undelegated", "figure")

# In dB. Under the least an output is garbage, which cannot get worse and may depend on memory.
# Over the best is only rounding.
LEAST_SNR, BEST_SNR = 10, 120
# The fall that makes a failure another one. Other inputs or kernels move an SNR by themselves.
MARGIN, MARGIN_ELSEWHERE = 10, 20
# In the place of an input set's name: the quantized graph, and a CSV's set, which has no name.
QUANTIZING, UNNAMED_SET = "quantizing", "outputs"


@dataclass(frozen=True)
class Environment:
    """What a baseline's entries depend on, beside the suite and the flow."""

    executorch: str
    platform: str
    executor: str
    seed: str
    options: str = "none"
    processor: str = NATIVE

    def __post_init__(self) -> None:
        # Else an author's overlay would be lost at each commit.
        object.__setattr__(self, "executorch", machine.without_commit(self.executorch))

    def differences(self, other: "Environment") -> list[str]:
        ours, theirs = asdict(self), asdict(other)
        return [name for name in ours if ours[name] != theirs[name]]

    def has_kernels_of(self, other: "Environment") -> bool:
        """If not, the faults and SNRs of one promise nothing in the other."""
        return (self.processor, self.platform) == (other.processor, other.platform)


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

    Attributes:
        company: Whether it failed among other cases, and passed alone.
        figure: By how much a bound was missed. It is there for the reader, and is not gated.
        faults: The known faults that explain a failure, or None if none were sought.
        split_from: The entries that once held some of those. It is not recorded.
        snrs: In whole dB, of each input set with a wrong output. None if they were not measured.
    """

    finding: Finding
    sets: frozenset[str] = frozenset()
    optional_sets: frozenset[str] = frozenset()
    undelegated: tuple[tuple[str, int], ...] = ()
    company: bool = False
    figure: str = field(default="", compare=False)
    faults: tuple[str, ...] | None = field(default=None, compare=False)
    snrs: Mapping[str, int] | None = field(default=None, compare=False)
    split_from: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, result: Result, delegates: bool) -> "Entry":
        finding = Finding(result.result)
        if not result.result.passed:
            finding = Finding(result.result, result.stage, result.signature, result.blame or "-")
        sets = frozenset(
            _word(name) if outcome == result.result else f"{_word(name)}:{outcome.name}"
            for name, outcome in result.failing_sets.items()
        )
        return cls(
            finding,
            sets,
            undelegated=tuple(sorted(result.undelegated_ops.items())) if delegates else (),
            company=result.result.failed and bool(result.company),
            figure=result.figure,
            faults=tuple(result.faults) if result.faults_sought and result.result.failed else None,
            snrs={_word(name): _whole_decibels(snr) for name, snr in _snrs(result).items()},
            split_from=result.faults_split_from,
        )

    def same_finding(self, seen: "Entry") -> bool:
        return self.finding == seen.finding and seen.sets - self.optional_sets == self.sets

    def matches(self, seen: "Entry") -> bool:
        """Whether the case ended in this way, whatever the cause and however badly."""
        same = (self.undelegated, self.company) == (seen.undelegated, seen.company)
        return same and self.same_finding(seen)

    @property
    def gated_snrs(self) -> dict[str, int]:
        return {name: snr for name, snr in sorted((self.snrs or {}).items()) if snr >= LEAST_SNR}

    def fall(self, seen: "Entry", margin: int) -> str:
        """Says how this failure has become much worse, if it has."""
        before, now = self.gated_snrs, seen.snrs or {}
        falls = {name: before[name] - now[name] for name in before if name in now}
        if max(falls.values(), default=0) < margin:
            return ""
        name = max(falls, key=falls.__getitem__)
        end = f"{now[name]} dB" if now[name] else "0 dB or less"
        return f"the SNR of {name} fell from {before[name]} dB to {end}"

    def details(self) -> list[str]:
        sets = sorted([*self.sets, *(f"{name}?" for name in self.optional_sets)])
        snrs = [f"{name}={snr}" for name, snr in self.gated_snrs.items()]
        counts = [name if count == 1 else f"{name}*{count}" for name, count in self.undelegated]
        parts = sets, snrs, ["yes"] if self.company else [], counts, self.figure.split()
        pairs = zip(_DETAILS, parts, strict=True)
        return [f"{key}: {' '.join(values)}" for key, values in pairs if values]

    def __str__(self) -> str:
        faults = [f"{_FAULTS} {' '.join(self.faults)}"] if self.faults else []
        return _SEPARATOR.join([str(self.finding), *self.details(), *faults])


def faults_of(entries: Iterable[Entry]) -> list[str]:
    return sorted({name for entry in entries for name in entry.faults or ()})


def change_of_cause(recorded: Sequence[Entry], seen: Entry) -> str:
    """Says how a failure's cause is not among those of its case's entries, if it is not."""
    known = faults_of(recorded)
    if seen.faults is None or not known:
        return ""
    if others := [n for n in seen.faults if n not in known and seen.split_from.get(n) not in known]:
        return f"it is now put down to {' and '.join(others)}"
    if seen.faults or any(not entry.faults and entry.same_finding(seen) for entry in recorded):
        return ""
    return "no known fault explains it now"


def _word(name: str) -> str:
    """An input set's name may have what would split a line."""
    return re.sub(r"[\s|]", "_", name)


def _snrs(result: Result) -> Mapping[str, float]:
    if result.result == Outcome.QUANTIZE_FAIL:
        snrs = [output.quantization_snr for output in result.outputs]
        if result.model and result.model.quantization_sqnr is not None:
            snrs = [result.model.quantization_sqnr]
        measured = [snr for snr in snrs if snr is not None]
        return {QUANTIZING: min(measured)} if measured else {}
    if result.failing_snrs or not result.outputs:
        return result.failing_snrs if result.result.failed else {}
    # Older results have only the metrics of their first failing set.
    sets = result.failing_sets if result.input_sets else {UNNAMED_SET: result.result}
    first = next(iter(sets), "")
    if sets.get(first) != Outcome.OUTPUT_MISMATCH_FAIL:
        return {}
    return {first: min((o.snr for o in result.outputs if o.snr is not None), default=-math.inf)}


def _whole_decibels(snr: float) -> int:
    return int(min(snr, BEST_SNR)) if snr > 0 else 0


# What is expected of a case that a baseline does not list.
CLEAN = (Entry(Finding(Outcome.SUCCESS)),)


@dataclass(frozen=True)
class Baseline:
    """
    Attributes:
        tier: The largest tier whose cases are all recorded, if there is one.
        begun: A larger tier that the file was started with, and has only a part of.
        lists_beyond: Whether the entries beyond `tier` count. They are the only cases recorded
            there, so those that pass are listed too. In formats 1 and 2 they do not count, and an
            update leaves them out.
        packages: The versions of the vendor's, at the last update.
        costs: Of each model that made a program.
    """

    environment: Environment
    tier: Tier | None
    entries: Mapping[str, tuple[Entry, ...]]
    begun: Tier | None = None
    lists_beyond: bool = True
    packages: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, Costs] = field(default_factory=dict)

    def records(self, case_id: str, tier: Tier) -> bool:
        within = self.tier is not None and tier <= self.tier
        return within or (self.lists_beyond and case_id in self.entries)


def render(baseline: Baseline) -> str:
    tiers = [] if baseline.tier is None else [str(baseline.tier)]
    tiers += [] if baseline.begun is None else [f"part of {baseline.begun}"]
    header = {"format": FORMAT, **asdict(baseline.environment), "tier": ", ".join(tiers)}
    if baseline.environment.processor == NATIVE:
        del header["processor"]
    if baseline.packages:
        pins = (f"{name}=={version}" for name, version in sorted(baseline.packages.items()))
        header["packages"] = " ".join(pins)
    sections: dict[tuple[str, ...], list[tuple[str, Entry]]] = defaultdict(list)
    for case, entries in baseline.entries.items():
        for entry in entries:
            sections[entry.faults or ()].append((case, entry))
    rest = sections.pop((), [])
    lines = [TITLE, *(f"{key}: {value}" for key, value in header.items())]
    if sections:
        lines += _headings([(case, e) for case, e in rest if e.finding.outcome.failed])
        rest = [(case, e) for case, e in rest if not e.finding.outcome.failed]
        for faults, listed in sorted(sections.items()):
            lines += ["", f"{_FAULTS} {' '.join(faults)}", *_headings(listed)[1:]]
        if rest:
            lines += ["", f"{_FAULTS} {_NO_FAULTS}"]
    return "\n".join([*lines, *_headings(rest), *cost_lines.render(baseline.costs)]) + "\n"


def _headings(listed: list[tuple[str, Entry]]) -> list[str]:
    by_heading: dict[tuple[int, str], dict[tuple[Entry, str], dict[str, Entry]]] = defaultdict(dict)
    for case, entry in listed:
        heading = -entry.finding.outcome, str(entry.finding)
        by_heading[heading].setdefault((entry, entry.figure), {})[case] = entry
    lines = []
    for (_, title), alike in sorted(by_heading.items()):
        rows = (_row(ids, entries) for entries in alike.values() for ids in contract(entries))
        lines += ["", title, *sorted(rows)]
    return lines


def _row(ids: str, entries: Mapping[str, Entry]) -> str:
    """Samples that are folded into one line share the least of their SNRs."""
    folded = [entries[ids]] if ids in entries else [entries[case] for case in expand(ids)]
    each = [entry.gated_snrs for entry in folded]
    least = {name: min(snrs.get(name, 0) for snrs in each) for name in each[0]}
    return "  " + _SEPARATOR.join([ids, *replace(folded[0], snrs=least).details()])


def read(path: Path) -> Baseline:
    header = {"processor": NATIVE, "packages": ""}
    entries: dict[str, tuple[Entry, ...]] = {}
    costs: dict[str, Costs] = {}
    finding, faults, is_of_costs = None, None, False
    for number, line in enumerate(map(str.strip, lines_of(path)), start=1):
        if not line or line.startswith("#"):
            continue
        try:
            if found := heading(line):
                finding, is_of_costs = found, False
            elif line == cost_lines.HEADING:
                is_of_costs = True
            elif line.startswith(_FAULTS):
                faults = tuple(name for name in line.split()[1:] if name != _NO_FAULTS) or None
            elif is_of_costs:
                case, figure, amount = cost_lines.parse(line)
                costs[case] = {**costs.get(case, {}), figure: amount}
            elif finding:
                ids, entry = _entry(line, finding)
                has_snrs = entry.snrs or int(header.get("format", FORMAT)) >= 7
                entry = replace(entry, faults=faults, snrs=entry.snrs if has_snrs else None)
                for case in expand(ids):
                    entries[case] = (*entries.get(case, ()), entry)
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
    return Baseline(environment, tier, entries, begun, int(header["format"]) >= 3, packages, costs)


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
    found: dict[str, list[str]] = {key: [] for key in _DETAILS}
    for key, _, values in (detail.partition(":") for detail in details):
        if key not in found or not values.split():
            raise ValueError(f"expected one of {', '.join(_DETAILS)}, then a colon and a value")
        found[key] = values.split()
    if found["company"] not in ([], ["yes"]):
        raise ValueError('expected "company: yes"')
    counts = (item.partition("*") for item in found["undelegated"])
    return case, Entry(
        finding,
        frozenset(name for name in found["sets"] if not name.endswith("?")),
        frozenset(name[:-1] for name in found["sets"] if name.endswith("?")),
        tuple(sorted((name, int(count or 1)) for name, _, count in counts)),
        company=bool(found["company"]),
        figure=" ".join(found["figure"]),
        snrs=dict(map(_snr, found["snr"])),
    )


def _snr(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.+)=([0-9]{1,3})", text)
    if not found or int(found[2]) > BEST_SNR:
        raise ValueError(f"an SNR is written as normal=87, in whole dB up to {BEST_SNR}")
    return found[1], int(found[2])
