"""The gate: holds one suite's results on one flow against its baseline, and can rewrite it."""

import contextlib
import fcntl
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness import costs
from etconform.harness.baselines import baseline, comments, standing, updating
from etconform.harness.baselines.baseline import CLEAN, Baseline, Entry, Environment
from etconform.harness.case import as_written
from etconform.harness.costs import Costs
from etconform.harness.cpu import NATIVE
from etconform.harness.errors import UsageError
from etconform.harness.files import replacing
from etconform.harness.result import Blame, Check, GateStatus, Outcome, Result, Stage
from etconform.harness.tier import Tier

_BENEATH = (Blame.CASE, Blame.EXPORT, Blame.PORTABLE)
_OF_FAILURES = (GateStatus.FAILED, GateStatus.NEW_FAILURE, GateStatus.CHANGED_FAILURE)


def without_baseline(result: Result, *, strict: bool) -> GateStatus:
    """With `strict`, a case that was skipped or only lowered is a finding too."""
    if result.broken:
        return GateStatus.BROKEN
    if result.result.failed:
        return GateStatus.FAILED
    if strict and result.result.skipped:
        return GateStatus.NOT_CHECKED
    return GateStatus.AS_EXPECTED


class Gate:
    """`folders` are searched in order, and a rewritten baseline goes into the first.

    A backend from `outside` does not answer for the failures of the portable kernels.
    A `strict` suite is a folder of the user's own models. Nothing is excused there that the
    baseline does not record. `like` has the processors whose baselines serve, best first, where
    the environment's own kernels have none.
    """

    def __init__(
        self,
        name: str,
        folders: Sequence[Path],
        environment: Environment,
        delegates: bool,
        outside: bool = False,
        packages: Mapping[str, str] | None = None,
        like: Sequence[str] = (),
        *,
        strict: bool = False,
    ) -> None:
        self._strict, self._like = strict, like
        self._packages = dict(packages or {})
        self._name, self._folders, self._outside = name, folders, outside and delegates
        self._environment, self._delegates = environment, delegates
        self._seen: dict[str, Entry] = {}
        self._seen_costs: dict[str, Costs] = {}
        self._broken: set[str] = set()
        self._read()

    def _read(self) -> None:
        name = self._name
        self._paths = paths = {
            path.name: path
            for folder in reversed(self._folders)
            for path in sorted(folder.glob("*.txt"))
            if path.stem.partition("@")[0] == name
        }
        self._files = {file: baseline.read(path) for file, path in paths.items()}
        self._base = self._files.get(f"{name}.txt")
        if self._files and not self._base:
            raise UsageError(f"{next(iter(paths.values()))} is an overlay with no {name}.txt")
        # One processor's differences say nothing of another's.
        ours = (NATIVE, self._environment.processor, *self._like)
        usable = [f for f, content in self._files.items() if content.environment.processor in ours]
        self._nearest = min(usable or self._files, key=self._distance, default=None)
        self._entries: dict[str, tuple[Entry, ...]] = {}
        # The cases whose entries were recorded in this very environment.
        self._recorded_here: set[str] = set()
        self._costs: dict[str, Costs] = {}
        if self._base and self._nearest:
            for file in (self._base, self._files[self._nearest]):
                self._costs |= file.costs
                self._entries |= self._promised_by(file)
                is_ours = file.environment == self._environment
                self._recorded_here = set(file.entries) if is_ours else set()

    def _promised_by(self, file: Baseline) -> Mapping[str, tuple[Entry, ...]]:
        if file.environment.has_kernels_of(self._environment):
            return file.entries
        return {
            case: tuple(replace(entry, faults=None, snrs=None) for entry in allowed)
            for case, allowed in file.entries.items()
        }

    @property
    def tier(self) -> Tier:
        """The tier within which every failure that is not listed fails the run."""
        if not self._nearest:
            return Tier.FULL
        nearest = self._files[self._nearest]
        return max(tier for tier in (nearest.tier, nearest.begun) if tier is not None)

    def notice(self) -> str | None:
        """What the user should know if no whole baseline was made for this environment."""
        if not self._nearest:
            return f"There is no baseline {self._name}.txt, so every failure counts."
        nearest, notices = self._files[self._nearest], []
        if differences := "; ".join(
            f"{key} {getattr(nearest.environment, key)}, not {getattr(self._environment, key)}"
            for key in nearest.environment.differences(self._environment)
        ):
            notices += [
                f"Gating on the nearest baseline, {self._nearest}, made with {differences}."
            ]
        if others := "; ".join(
            f"{name} {version}, not {self._packages.get(name, 'none')}"
            for name, version in nearest.packages.items()
            if self._packages.get(name) != version
        ):
            notices += [f"{self._nearest} was made with {others}."]
        if nearest.begun is not None:
            notices += [
                f"{self._nearest} has only part of the {nearest.begun} tier, "
                "so every failure in the rest counts."
            ]
        return " ".join(notices) or None

    @property
    def listed(self) -> Collection[str]:
        return self._entries.keys()

    def strays(self, case_ids: Collection[str]) -> list[str]:
        """The listed cases that the suite no longer has."""
        return sorted((self._entries.keys() | self._costs.keys()) - set(case_ids))

    def without_costs(self, models: Iterable[str]) -> list[str]:
        """Those that should make a program, and whose growth there is nothing to show."""
        programs = (m for m in models if self.exists and self.expects_a_pass(m))
        return [model for model in programs if model not in self._costs]

    def expects_a_pass(self, case_id: str) -> bool:
        """When it runs alone. Or that it is lowered, where it cannot be run."""
        allowed = self._entries.get(case_id, CLEAN)
        outcomes = (entry.finding.outcome for entry in allowed if not entry.company)
        return all(outcome.passed or outcome == Outcome.LOWERED_ONLY for outcome in outcomes)

    def would_be_new(self, case_id: str, tier: Tier) -> bool:
        """Whether the baseline has the case, and no failure of it."""
        return self.records(case_id, tier) and not self.lists_a_failure(case_id)

    def lists_a_failure(self, case_id: str) -> bool:
        return any(entry.finding.outcome.failed for entry in self._entries.get(case_id, CLEAN))

    def is_untouched(self, case_id: str) -> bool:
        """Whether the baseline says that the backend has no part in how the case ends."""
        return all(
            entry.finding.outcome in (Outcome.SUCCESS_UNDELEGATED, Outcome.SKIPPED)
            # A delegate beside a wrong portable kernel may be wrong too.
            or (entry.finding.blame in _BENEATH and entry.finding.stage != Stage.COMPARE)
            for entry in self._entries.get(case_id, CLEAN)
        )

    @property
    def exists(self) -> bool:
        return bool(self._nearest)

    def findings(self, with_explained: bool) -> set[str]:
        """The headings of the nearest baseline, and of its twins with other seeds."""
        listed = list(self._entries.values())
        for file in self._files.values():
            nearest = self._files[str(self._nearest)].environment
            if file.environment.differences(nearest) == ["seed"]:
                listed += file.entries.values()
        entries = (entry for allowed in listed for entry in allowed)
        return {str(entry.finding) for entry in entries if with_explained or not entry.faults}

    def judge(self, result: Result, tier: Tier) -> tuple[GateStatus, str]:
        """The result's standing, and what the baseline has for its case, with what got worse.

        It also notes the result's `growth`.
        """
        status, listed = self._of_outcome(result, tier)
        grown = costs.growth(self._costs.get(result.case, {}), costs.of(result))
        result.growth = [text for _, text in grown]
        is_missed = result.check == Check.QUALITY or (result.model and result.model.missed_limits)
        if is_missed and not status.gates:
            # Its user set the limit. Were a miss known, it could grow without end.
            return GateStatus.FAILED, listed
        is_gain = status in (GateStatus.FIXED, GateStatus.GAINED_DELEGATION)
        if result.growth and (is_gain or not status.gates):
            return GateStatus.COSTLIER, listed
        return status, listed

    def _of_outcome(self, result: Result, tier: Tier) -> tuple[GateStatus, str]:
        status, listed = self._standing(result, tier)
        # Blame rests on experiments, which say nothing of a failure that comes and goes.
        is_unsteady = result.flaky or result.company or result.check == Check.SOAK
        # Only a known fault's experiments show that the delegate beside them was right.
        may_hide_more = result.result == Outcome.OUTPUT_MISMATCH_FAIL and not result.faults
        is_unclear = is_unsteady or (may_hide_more and result.partitions)
        is_portables = result.blame == Blame.PORTABLE and not is_unclear
        if self._strict or not (self._outside and is_portables and status in _OF_FAILURES):
            return status, listed
        # They may have the operator only because the backend no longer takes it.
        left, allowed = Counter(result.undelegated_ops), self._entries.get(result.case, CLEAN)
        lost = all(left - Counter(dict(entry.undelegated)) for entry in allowed)
        return status if lost and self.records(result.case, tier) else GateStatus.PORTABLE, listed

    def _standing(self, result: Result, tier: Tier) -> tuple[GateStatus, str]:
        if result.broken or not self._nearest:
            return without_baseline(result, strict=self._strict), ""
        if not self.records(result.case, tier):
            if tier > self.tier and result.result.failed and not self._strict:
                return GateStatus.UNGATED, ""
            return without_baseline(result, strict=self._strict), ""
        allowed = self._entries.get(result.case, CLEAN)
        listed = "" if allowed is CLEAN else " or ".join(map(str, allowed))
        is_ours = result.case in self._recorded_here
        margin = baseline.MARGIN if is_ours else baseline.MARGIN_ELSEWHERE
        status, reason = standing.of(Entry.of(result, self._delegates), allowed, margin)
        return status, f"{listed}, but {reason}" if reason else listed

    def record(self, result: Result) -> None:
        if result.broken:
            self._broken.add(result.case)
        else:
            self._seen[result.case] = Entry.of(result, self._delegates)
            self._seen_costs[result.case] = costs.of(result)

    def unrecorded(self) -> list[str]:
        """The cases that ran and that a rewrite leaves as they were: the broken ones."""
        return sorted(self._broken - self._seen.keys())

    def rewrite(self, tiers: dict[str, Tier], widen: bool) -> Path:
        """Rewrites the entries of the recorded cases. `tiers` has every case of the suite.

        With `widen`, their old outcomes stay allowed too.
        """
        strays, folder = set(self.strays(tiers)), self._folders[0]
        path = folder / f"{self._name}.txt"
        try:
            with _locked(folder):
                # Another run may have written since this one began, even cases that it lacks.
                self._read()
                tiers = dict.fromkeys({*self._entries, *self._costs} - strays, Tier.FULL) | tiers
                known = self._entries.keys() | self._seen.keys()
                tiers = {c: t for c, t in tiers.items() if c in known or not as_written(c)[1]}
                beneath: Mapping[str, tuple[Entry, ...]] = {}
                base_costs: Mapping[str, Costs] = {}
                if self._base and self._base.environment != self._environment:
                    base_costs = self._base.costs
                    path, beneath = folder / self._overlay_name(), self._promised_by(self._base)
                recorded = {
                    case: figures
                    for case, figures in self._updated_costs(widen).items()
                    if figures and case in tiers and figures != base_costs.get(case)
                }
                self._write(path, replace(self._updated(tiers, widen, beneath), costs=recorded))
        except OSError as error:
            raise UsageError(f"cannot write the baseline {path}: {error.strerror}") from None
        return path

    @property
    def _earlier(self) -> Baseline | None:
        """What an update adds to. A processor's first has recorded nothing yet."""
        nearest = self._files[self._nearest] if self._nearest else None
        is_ours = nearest and nearest.environment.processor == self._environment.processor
        return nearest if is_ours else None

    def records(self, case_id: str, tier: Tier) -> bool:
        if as_written(case_id)[1] and case_id not in self._entries:
            return False
        return bool(self._nearest and self._files[self._nearest].records(case_id, tier))

    def _updated(
        self, tiers: dict[str, Tier], widen: bool, beneath: Mapping[str, tuple[Entry, ...]]
    ) -> Baseline:
        recorded = (case for case in tiers if self._earlier and self.records(case, tiers[case]))
        entries = {case: self._entries.get(case, CLEAN) for case in recorded}
        for case, seen in self._seen.items():
            allowed = self._entries.get(case, CLEAN)
            # For a case that was not recorded here, there may be nothing to widen.
            widens = widen and (case in entries or any(entry.matches(seen) for entry in allowed))
            entries[case] = (updating.widened if widens else updating.updated)(allowed, seen)
        tier, begun = self._tiers_with(entries, tiers)
        beyond = {case for case in entries if tier is None or tiers[case] > tier}
        # Nothing else says that a case in another form is part of the suite.
        beyond |= {case for case in entries.keys() - beneath.keys() if as_written(case)[1]}
        kept = {
            case: tuple(self._as_written(case, entry) for entry in allowed)
            for case, allowed in entries.items()
            if case in beyond or not updating.same(allowed, beneath.get(case, CLEAN))
        }
        return Baseline(self._environment, tier, kept, begun, packages=self._packages)

    def _updated_costs(self, widen: bool) -> dict[str, Costs]:
        """A model that made no program keeps those of its last, to be held to when it does."""
        updated = dict(self._costs)
        for case, seen in self._seen_costs.items():
            before = updated.get(case, {})
            larger = {
                f: was for f, was in before.items() if f in seen and was.total > seen[f].total
            }
            updated[case] = {**seen, **(larger if widen else {})} or before
        return updated

    def _as_written(self, case: str, entry: Entry) -> Entry:
        was_seen = case in self._seen and entry.matches(self._seen[case])
        return entry if was_seen or case in self._recorded_here else updating.carried_over(entry)

    def _tiers_with(
        self, recorded: Collection[str], tiers: dict[str, Tier]
    ) -> tuple[Tier | None, Tier | None]:
        """The largest tier that is whole, and a larger one that the first updates have begun."""
        before = self._earlier
        lacking = {tier for case, tier in tiers.items() if case not in recorded}
        whole = [tier for tier in set(tiers.values()) if all(tier < other for other in lacking)]
        if before and before.tier is not None:
            whole.append(before.tier)
        tier = max(whole, default=None)
        if before and before.begun is None:
            return tier, None
        ran = (tiers[case] for case in (*self._seen, *self._broken))
        reached = max([self.tier if before else Tier.SMOKE, *ran])
        return tier, reached if tier is None or reached > tier else None

    def _distance(self, file: str) -> tuple[int, list[bool], bool]:
        """The earlier a key, the more it matters."""
        theirs, kernels = self._files[file].environment, 0
        if self._like and not theirs.has_kernels_of(self._environment):
            kernels = 1 + [*self._like, theirs.processor].index(theirs.processor)
        differences = theirs.differences(self._environment)
        order = ("processor", "executor", "platform", "executorch", "options", "seed")
        return kernels, [key in differences for key in order], "@" in file

    def _overlay_name(self) -> str:
        assert self._base and self._nearest
        if self._files[self._nearest].environment == self._environment:
            return self._nearest
        keys = self._base.environment.differences(self._environment)
        if "processor" in keys:
            keys = [key for key in keys if key not in ("platform", "executor")]
        label = "_".join(f"{key}-{getattr(self._environment, key)}" for key in keys)
        return f"{self._name}@{re.sub(r'[^A-Za-z0-9_.+-]', '-', label)}.txt"

    def _write(self, path: Path, content: Baseline) -> None:
        old = baseline.lines_of(self._paths[path.name]) if path.name in self._paths else []
        lines = comments.carried(old, baseline.render(content).split("\n")[:-1])
        with replacing(path) as draft:
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file there."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
