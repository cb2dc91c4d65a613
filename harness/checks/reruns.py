"""Runs a program again: as before, or in poisoned and fenced memory. Nothing may change."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etconform.harness import signature
from etconform.harness.execute import run_program
from etconform.harness.executor import Executor
from etconform.harness.failure import Failure
from etconform.harness.prepared import Prepared
from etconform.harness.processors.placing import on_runner
from etconform.harness.result import Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.tracker import Tracker
from etconform.harness.verdict.expected import Output

_REPEATS = 2
# Every float of the first bytes is NaN. A maximum may drop that, so the second are huge ones.
_POISONS = (0xFF, 0x7B)

_VARIES = "it changes between identical runs"
_UNWRITTEN = "it reads planned memory that nothing has written"
_PADDING = "out of bounds: its outputs depend on what lies beside a tensor"
_OF_THE_RUNNER = re.compile(r"(out of bounds|an input was overwritten)\b.*")
_UNINITIALIZED = (
    "A buffer that a model writes starts undefined, unless the program is serialized with "
    "InitializedMutableBufferPass."
)

# What each call gave, by input set. A program that did not load has the one name "".
_Run = Mapping[str, Sequence[Output] | Failure]


@dataclass(frozen=True)
class _Finding:
    kind: str
    input_set: str
    detail: str
    outcome: Outcome = Outcome.OUTPUT_MISMATCH_FAIL


def check(
    prepared: Prepared,
    outputs: Mapping[str, Sequence[Output]],
    executor: Executor | None,
    settings: Settings,
    tracker: Tracker,
) -> None:
    """Follows `execute`, whose `outputs` these are. A finding explains any that it made."""
    if not (executor and outputs and (settings.repeat or settings.memory_check)):
        return
    result = tracker.result

    def progress(so_far: Result, name: str | None) -> None:
        tracker.progress(replace(result, stage=so_far.stage), name)

    # So that the result keeps the times, the stage and the executor of its first run.
    aside = Tracker(replace(result, times={}), tracker.delegates, progress)
    reruns = _Reruns(prepared, outputs, executor, aside)
    found = reruns.fenced() if settings.memory_check else None
    if found := found or (reruns.repeated() if settings.repeat else None):
        place = f'input set "{found.input_set}": ' * bool(found.input_set)
        message = f"{place}{found.kind}\n{found.detail}\n{result.error}"
        stages = {Outcome.PTE_LOAD_FAIL: Stage.LOAD, Outcome.PTE_RUN_FAIL: Stage.RUN}
        stage, mark = stages.get(found.outcome, Stage.COMPARE), signature.of_text(found.kind)
        lines = "\n".join(filter(None, message.splitlines()))
        tracker.failure(found.outcome, stage, lines, mark).end(result)
        if found.input_set:
            result.input_sets[found.input_set] = found.outcome.name


def is_finding(result: Result) -> bool:
    """Whether a failure was found here."""
    mark = result.signature
    return mark in (_VARIES, _UNWRITTEN) or bool(_OF_THE_RUNNER.match(mark))


@dataclass(frozen=True)
class _Reruns:
    prepared: Prepared
    first: _Run
    executor: Executor
    tracker: Tracker

    def repeated(self) -> _Finding | None:
        for _ in range(_REPEATS):
            if difference := self._difference(self.first, self._run(self.executor)):
                return _Finding(_VARIES, *difference)
        return None

    def fenced(self) -> _Finding | None:
        result = self.tracker.result
        runner = on_runner(self.executor, result.flow, result.cpu)

        def run(planned: int, padding: int) -> _Run:
            return self._run(replace(runner, fills=(planned, padding)))

        for poison in _POISONS:
            poisoned = run(poison, poison)
            if found := _reported(poisoned):
                return found
            if not self._difference(self.first, poisoned):
                continue
            # A kernel may round otherwise at another address, so compare like with like.
            clean = run(0, 0)
            if isinstance(failure := clean.get(""), Failure):
                if result.result.failed:
                    return None
                message = f"its memory could not be checked: {failure}"
                raise Failure(Outcome.SKIPPED, Stage.LOAD, failure.blame, message, "not checked")
            if difference := self._difference(clean, run(0, 0)):
                return _Finding(_VARIES, *difference)
            if difference := self._difference(clean, run(0, poison)):
                return _Finding(_PADDING, *difference)
            if difference := self._difference(clean, poisoned):
                return _Finding(_UNWRITTEN, difference[0], f"{difference[1]}\n{_UNINITIALIZED}")
        return None

    def _run(self, executor: Executor) -> _Run:
        try:
            ran = run_program(self.prepared, executor, self.tracker)
            return {call.name: outputs for call, outputs in ran}
        except Failure as failure:
            if failure.blame is None:
                raise
            return {"": failure}

    def _difference(self, one: _Run, other: _Run) -> tuple[str, str] | None:
        """The first input set that differs, and how. One that failed at first is left out."""
        for name in self.first:
            before, after = (run.get(name, run.get("", ())) for run in (one, other))
            if isinstance(before, Failure) or isinstance(after, Failure):
                if type(before) is not type(after):
                    return (
                        name,
                        f"One run failed: {before if isinstance(before, Failure) else after}",
                    )
            elif detail := _how_they_differ(before, after):
                return name, detail
        return None


def _reported(run: _Run) -> _Finding | None:
    for name, failure in run.items():
        if isinstance(failure, Failure) and (found := _OF_THE_RUNNER.search(failure.message)):
            return _Finding(found[0], name, "", failure.outcome)
    return None


def _how_they_differ(before: Sequence[Output], after: Sequence[Output]) -> str:
    if [output.values.shape for output in before] != [output.values.shape for output in after]:
        return "The shapes of its outputs differ."
    for number, (a, b) in enumerate(
        (x.values, y.values) for x, y in zip(before, after, strict=True)
    ):
        if (differs := np.asarray((a != b) & ((a == a) | (b == b)))).any():
            at = np.unravel_index(differs.argmax(), a.shape)
            count = f"{np.count_nonzero(differs)} of {a.size} elements of output {number} differ"
            return f"{count}, first at {list(map(int, at))}: {a[at]:.8g}, and then {b[at]:.8g}"
    return ""
