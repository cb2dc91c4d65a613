"""Follows one attempt through its stages, and makes each error a typed failure."""

import contextlib
import errno
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from etconform.harness import machine, signature
from etconform.harness.errors import BadCase, InternalError, MemoryFault, NoReference
from etconform.harness.evidence import Attempt
from etconform.harness.executor import CannotRun, NoKernel, Unreliable
from etconform.harness.failure import Failure, Kind
from etconform.harness.result import Blame, Check, Outcome, Result, Stage
from etconform.harness.stats import ModelStats

# Is shown the attempt before each step that could kill the process.
Progress = Callable[[Attempt], None]

OUTCOME_OF_ERROR = {
    Stage.BUILD: Outcome.UNKNOWN_FAIL,
    Stage.REFERENCE: Outcome.SKIPPED,
    Stage.EXPORT: Outcome.SKIPPED,
    Stage.QUANTIZE: Outcome.QUANTIZE_FAIL,
    Stage.LOWER: Outcome.LOWER_FAIL,
    Stage.SERIALIZE: Outcome.UNKNOWN_FAIL,
    Stage.LOAD: Outcome.PTE_LOAD_FAIL,
    Stage.RUN: Outcome.PTE_RUN_FAIL,
}
_IN_THE_RUNTIME = (Stage.LOAD, Stage.RUN)
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class Tracker:
    """Other people's code runs inside `stage`. An exception anywhere else is etconform's own."""

    def __init__(self, attempt: Attempt, progress: Progress = lambda attempt: None) -> None:
        self.attempt, self.facts, self._progress = attempt, attempt.facts, progress

    @classmethod
    def aside(cls, delegates: bool = True) -> "Tracker":
        """For work that has no result of its own."""
        return cls(Attempt(Result("", ""), delegates))

    def beside(self) -> "Tracker":
        """For a check's further work. It leaves the facts alone, and still says where it is."""
        facts = Result(self.facts.case, self.facts.flow, model=self.facts.model and ModelStats())
        facts.partitions, facts.undelegated_ops = self.facts.partitions, self.facts.undelegated_ops
        attempt = Attempt(facts, self.attempt.delegates, prebuilt=self.attempt.prebuilt)
        return Tracker(attempt, lambda inner: self._at(inner.stage, inner.input_set))

    def for_timing(self) -> "Tracker":
        """As `beside`, but a repeated call is told of once: a message wakes another process."""
        beside = self.beside()

        def tell(inner: Attempt) -> None:
            place, before = (inner.stage, inner.input_set), self.attempt
            if inner.stage != Stage.COMPARE and place != (before.stage, before.input_set):
                self._at(*place)

        return Tracker(beside.attempt, tell)

    @contextlib.contextmanager
    def ending(self) -> Iterator[None]:
        """Adds whatever is raised to the evidence."""
        try:
            yield
        except Failure as failure:
            self.attempt.add(failure)
        except Exception as error:
            reason = str(error) if isinstance(error, Unreliable) else _why_no_room(error)
            message = reason or f"{type(error).__name__}: {error}"
            ours = "" if reason else traceback.format_exc()
            stage = self.attempt.stage
            self.attempt.add(
                Failure(Outcome.UNKNOWN_FAIL, stage, None, message, internal_error=ours)
            )

    @contextlib.contextmanager
    def working_for(self, check: Check) -> Iterator[None]:
        self.attempt.check = check
        try:
            yield
        finally:
            self.attempt.check = None

    @contextlib.contextmanager
    def stage(self, stage: Stage, input_set: str | None = None) -> Iterator[None]:
        self._at(stage, input_set)
        started = time.perf_counter()
        try:
            yield
        except (Failure, InternalError):
            raise
        except (Exception, SystemExit) as error:
            raise self._typed(error, stage) from error
        finally:
            times = self.facts.times
            times[stage] = round(times.get(stage, 0.0) + time.perf_counter() - started, 6)

    def fall_silent(self) -> None:
        """Once other trackers go on from its attempt. Work that was deferred may still use it."""
        self._progress = lambda attempt: None

    def found(self, failure: Failure) -> None:
        """It is passed on at once, since the process may not live to the end of the check."""
        self.attempt.add(failure)
        self._progress(self.attempt)

    def announce(self, input_set: str) -> None:
        """Within a stage. Only a whole model's calls are slow enough to be worth a message."""
        if self.facts.model:
            self._at(self.attempt.stage, input_set)

    def _at(self, stage: Stage, input_set: str | None) -> None:
        self.attempt.stage, self.attempt.input_set = stage, input_set
        self._progress(self.attempt)

    def _typed(self, error: BaseException, stage: Stage) -> Failure:
        if isinstance(error, CannotRun):
            return only_lowered(stage, str(error))
        if isinstance(error, NoKernel):
            outcome = Outcome.SKIPPED if self.attempt.delegates else OUTCOME_OF_ERROR[stage]
            text = str(error)
            return Failure(outcome, stage, Blame.PORTABLE, text, text, kind=Kind.NO_KERNEL)
        if isinstance(error, MemoryFault):
            outcome, text = OUTCOME_OF_ERROR[stage], str(error)
            failure = self.attempt.failure(outcome, stage, text, signature.of_text(text))
            return replace(failure, kind=Kind.MEMORY_FAULT)
        is_ours = isinstance(error, BadCase | NoReference | Unreliable)
        text = str(error) if is_ours else _describe(error, stage)
        reason = _why_no_room(error)
        if reason or isinstance(error, Unreliable) or stage not in OUTCOME_OF_ERROR:
            return Failure(Outcome.UNKNOWN_FAIL, stage, None, f"{reason or ''}\n{text}".strip())
        sign = signature.of_runtime_error if stage in _IN_THE_RUNTIME else signature.of_exception
        return self.attempt.failure(OUTCOME_OF_ERROR[stage], stage, text, sign(error))


def only_lowered(stage: Stage, reason: str) -> Failure:
    return Failure(Outcome.LOWERED_ONLY, stage, None, reason, signature.of_text(reason))


def _why_no_room(error: BaseException | None) -> str | None:
    """A tool that cannot write seldom says so, so the machine is asked too."""
    while error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return f"this machine cannot write its files: {error.strerror}"
        if getattr(error, "returncode", None) == -signal.SIGXFSZ:
            return "a file passed this machine's limit on size (ulimit -f)"
        error = error.__cause__ or error.__context__
    return machine.why_cannot_write()


def _describe(error: BaseException, stage: Stage) -> str:
    """The chain of causes as lines, innermost first."""
    text = f"{type(error).__name__}: {error}".strip()
    if error.__cause__ and str(error.__cause__) not in text:
        return f"{_describe(error.__cause__, stage)}\n{text}"
    frames = list(traceback.extract_tb(error.__traceback__))
    if stage == Stage.BUILD:
        others = ("site-packages", contextlib.__file__, str(Path(__file__).parent))
        frames = [f for f in frames if not any(place in f.filename for place in others)]
    if frames and stage not in _IN_THE_RUNTIME:
        text += f"\nraised in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno}"
    return text
