"""The gate: holds one suite's results on one flow against its baseline, and can rewrite it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from etconform.harness.baselines import baseline
from etconform.harness.baselines.baseline import CLEAN, Baseline, Entry, Environment, Finding
from etconform.harness.errors import UsageError
from etconform.harness.result import GateStatus, Outcome, Result
from etconform.harness.tier import Tier


def without_baseline(result: Result, *, strict: bool) -> GateStatus:
    """With `strict`, a case that could not be checked is a finding too."""
    if result.broken:
        return GateStatus.BROKEN
    if result.result.failed:
        return GateStatus.FAILED
    if strict and result.result == Outcome.SKIPPED:
        return GateStatus.NOT_CHECKED
    return GateStatus.AS_EXPECTED


class Gate:
    """`folders` are searched in order, and a rewritten baseline goes into the first."""

    def __init__(
        self, name: str, folders: Sequence[Path], environment: Environment, delegates: bool
    ) -> None:
        self._name, self._folders = name, folders
        self._environment, self._delegates = environment, delegates
        self._seen: dict[str, Entry] = {}
        paths = {
            path.name: path
            for folder in reversed(folders)
            for path in sorted(folder.glob("*.txt"))
            if path.stem.partition("@")[0] == name
        }
        self._files = {file: baseline.read(path) for file, path in paths.items()}
        self._base = self._files.get(f"{name}.txt")
        if self._files and not self._base:
            raise UsageError(f"{next(iter(paths.values()))} is an overlay with no {name}.txt")
        self._nearest = min(self._files, key=self._distance, default=None)
        self._entries: dict[str, tuple[Entry, ...]] = {}
        if self._base and self._nearest:
            self._entries = {**self._base.entries, **self._files[self._nearest].entries}

    @property
    def tier(self) -> Tier:
        return self._files[self._nearest].tier if self._nearest else Tier.FULL

    def notice(self) -> str | None:
        """What the user should know if no baseline was made for this environment."""
        if not self._nearest:
            return f"There is no baseline {self._name}.txt, so every failure counts."
        theirs = self._files[self._nearest].environment
        differences = [
            f"{key} {getattr(theirs, key)}, not {getattr(self._environment, key)}"
            for key in theirs.differences(self._environment)
        ]
        if not differences:
            return None
        return (
            f"Gating on the nearest baseline, {self._nearest}, made with {'; '.join(differences)}."
        )

    def strays(self, case_ids: Collection[str]) -> list[str]:
        """The listed cases that the suite no longer has."""
        return sorted(self._entries.keys() - set(case_ids))

    def expects_a_pass(self, case_id: str) -> bool:
        return all(entry.finding.outcome.passed for entry in self._entries.get(case_id, CLEAN))

    def findings(self) -> set[Finding]:
        """Those of the nearest baseline, and of its twins with other seeds."""
        listed = list(self._entries.values())
        for file in self._files.values():
            nearest = self._files[str(self._nearest)].environment
            if file.environment.differences(nearest) == ["seed"]:
                listed += file.entries.values()
        return {entry.finding for allowed in listed for entry in allowed}

    def judge(self, result: Result, tier: Tier) -> tuple[GateStatus, str]:
        """The result's standing, and what the baseline has for its case."""
        if result.broken or not self._nearest:
            return without_baseline(result, strict=False), ""
        if tier > self.tier:
            return GateStatus.UNGATED if result.result.failed else GateStatus.AS_EXPECTED, ""
        allowed = self._entries.get(result.case, CLEAN)
        listed = "" if allowed is CLEAN else " or ".join(map(str, allowed))
        return _status(Entry.of(result, self._delegates), allowed), listed

    def record(self, result: Result) -> None:
        if not result.broken:
            self._seen[result.case] = Entry.of(result, self._delegates)

    def rewrite(self, tiers: dict[str, Tier], widen: bool) -> Path:
        """Rewrites the entries of the recorded cases. `tiers` has every case of the suite.

        With `widen`, their old outcomes stay allowed too.
        """
        entries = {case: allowed for case, allowed in self._entries.items() if case in tiers}
        complete = [
            t for t in set(tiers.values()) if all(c in self._seen for c in tiers if tiers[c] <= t)
        ]
        reached = max((tiers[case] for case in self._seen), default=Tier.SMOKE)
        tier = max([self.tier, *complete]) if self._nearest else max([reached, *complete])
        for case, seen in self._seen.items():
            allowed = entries.get(case, CLEAN)
            if not any(entry.allows(seen) for entry in allowed):
                entries[case] = _widened(allowed, seen) if widen and self._nearest else (seen,)
            elif len(allowed) == 1 and allowed[0].sets == seen.sets:
                entries[case] = (replace(allowed[0], finding=seen.finding, figure=seen.figure),)
        file, beneath = f"{self._name}.txt", {}
        if self._base and self._base.environment != self._environment:
            file, beneath = self._overlay_name(), dict(self._base.entries)
        kept = {
            case: allowed
            for case, allowed in entries.items()
            if tiers[case] <= tier and set(allowed) != set(beneath.get(case, CLEAN))
        }
        return self._write(file, Baseline(self._environment, tier, kept))

    def _distance(self, file: str) -> tuple[list[bool], bool]:
        """The executor matters most, then the platform, the version, the options and the seed."""
        differences = self._files[file].environment.differences(self._environment)
        order = ("executor", "platform", "executorch", "options", "seed")
        return [key in differences for key in order], "@" in file

    def _overlay_name(self) -> str:
        assert self._base and self._nearest
        if self._files[self._nearest].environment == self._environment:
            return self._nearest
        keys = self._base.environment.differences(self._environment)
        label = "_".join(f"{key}-{getattr(self._environment, key)}" for key in keys)
        return f"{self._name}@{re.sub(r'[^A-Za-z0-9_.+-]', '-', label)}.txt"

    def _write(self, file: str, content: Baseline) -> Path:
        path = self._folders[0] / file
        draft = path.with_suffix(".draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(baseline.render(content), encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise UsageError(f"cannot write the baseline {path}: {error.strerror}") from None
        return path


def _status(seen: Entry, allowed: Sequence[Entry]) -> GateStatus:
    if any(entry.allows(seen) for entry in allowed):
        return GateStatus.AS_EXPECTED
    now = seen.finding.outcome
    for entry in allowed:
        before = entry.finding.outcome
        if entry.same_finding(seen) or (now.passed and before.passed):
            lost = Counter(dict(seen.undelegated)) - Counter(dict(entry.undelegated))
            unused = now == Outcome.SUCCESS_UNDELEGATED and before == Outcome.SUCCESS
            return GateStatus.LOST_DELEGATION if lost or unused else GateStatus.GAINED_DELEGATION
    if now.passed:
        return GateStatus.FIXED
    if any(entry.finding.outcome.failed for entry in allowed):
        return GateStatus.CHANGED_FAILURE
    if now.failed:
        return GateStatus.NEW_FAILURE
    passed = any(entry.finding.outcome.passed for entry in allowed)
    return GateStatus.NO_LONGER_RUN if passed else GateStatus.CHANGED_FAILURE


def _widened(allowed: Sequence[Entry], seen: Entry) -> tuple[Entry, ...]:
    for entry in allowed:
        if (entry.finding, entry.undelegated) == (seen.finding, seen.undelegated):
            optional = entry.optional_sets | (entry.sets ^ seen.sets)
            merged = replace(entry, sets=entry.sets - optional, optional_sets=optional)
            return tuple(merged if other is entry else other for other in allowed)
    return (*allowed, seen)
