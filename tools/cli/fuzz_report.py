"""What `fuzz` has found so far, and how to meet each finding again."""

import os
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from etconform.harness import options, units
from etconform.harness.errors import UsageError
from etconform.harness.files import replacing
from etconform.harness.flow import Flow
from etconform.harness.fuzzer.messages import Kept, Tried
from etconform.harness.options import Affects
from etconform.harness.result import GateStatus, Outcome, Result
from etconform.harness.settings import Settings
from etconform.reporting.analysis.findings import Explanation, Findings
from etconform.reporting.formats.console import describe_finding
from etconform.tools.driver import execution, rerun

SKIPPED = "skipped"
# `check` limits what quantizing may cost a model. The fuzzer does not.
_ANY_SQNR = -1000.0


class FuzzReport:
    """The case files of the models that it shows go in `folder`."""

    def __init__(self, folder: Path, flow: Flow, settings: Settings) -> None:
        self.kinds, self.findings, self.tally = Counter[str](), Findings(), execution.Tally()
        self._folder, self._flow, self._settings = folder, flow, settings
        self._explanation, self._models, self._kept = Explanation(), dict[str, Tried](), 0

    def add(self, message: Tried | Kept) -> None:
        if isinstance(message, Kept):
            self._kept = message.count
            return
        result = message.result
        self.kinds[_kind(result)] += 1
        self.tally.add(result)
        self._explanation.add(result)
        if result.standing != GateStatus.AS_EXPECTED:
            self.findings.add(result)
            if message.file:
                self._models[result.case] = message

    def totals(self) -> str:
        kinds = "".join(f", {count} {kind}" for kind, count in self.kinds.most_common())
        cases, kept = units.counted(self.kinds.total(), "case"), units.counted(self._kept, "model")
        return f"{cases}{kinds}. The corpus has {kept}. New findings: {len(self.findings)}."

    def close(self) -> None:
        for count, example in self.findings:
            if model := self._models.get(example.case):
                self._hand_over(model)
            else:
                words = example.case, "-l", self._flow.name
                example.shrink = rerun.shrink(example, self._settings, *words)
            print(f"\n{describe_finding(count, example)}")
        print(*self._explanation.lines(), f"\n{self.totals()}", sep="\n", flush=True)

    def _hand_over(self, model: Tried) -> None:
        result = model.result
        # Named after what it holds, so it replaces nothing else.
        path = self._folder / f"model_{result.params['digest']}.py"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(model.file, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        guard = "ordinary" if model.is_guarded else self._settings.guard
        settings = replace(self._settings, explore=False, guard=guard).asking_for(result.cpu)
        settings = replace(settings, min_sqnr=_ANY_SQNR) if self._flow.quantizes else settings
        words = rerun.positional(path), "-l", self._flow.name
        flags = options.as_flags(settings, Affects.RESULTS)
        result.rerun = shlex.join(["etconform", "check", *words, *flags])
        if model.has_one_method:
            result.shrink = rerun.shrink(result, settings, *words)


def check_folder(folder: Path) -> None:
    """That it can be written, once it is made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"cannot write in {folder}: {nearest} is not a writable folder")


def _kind(result: Result) -> str:
    if result.result.failed:
        return "known failures" if result.standing == GateStatus.AS_EXPECTED else "new failures"
    if result.result == Outcome.LOWERED_ONLY:
        return "only lowered"
    return "passed" if result.result.passed else SKIPPED
