"""Follows one case through its stages, and makes each error a typed failure."""

import contextlib
import errno
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from etconform.harness import machine, signature
from etconform.harness.errors import BadCase, InternalError
from etconform.harness.executor import CannotRun, NoKernel, Unreliable
from etconform.harness.failure import Failure, first_guess
from etconform.harness.result import Blame, Outcome, Result, Stage

# Called on entering a stage, with the result so far and the input set that is about to run.
Progress = Callable[[Result, str | None], None]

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
    """`result` holds what is known so far.

    Other people's code runs inside `stage`. An exception anywhere else is etconform's own.
    """

    def __init__(
        self, result: Result, delegates: bool, progress: Progress = lambda result, input_set: None
    ) -> None:
        self.result, self.delegates, self.progress = result, delegates, progress
        # Whether the user built the program, so that its partitions may be unknown.
        self.prebuilt = False

    @classmethod
    def aside(cls, delegates: bool = True) -> "Tracker":
        """For work that has no result of its own."""
        return cls(Result("", ""), delegates)

    @contextlib.contextmanager
    def ending(self) -> Iterator[None]:
        """Makes a failure the result."""
        try:
            yield
        except Failure as failure:
            failure.end(self.result)
        except Exception as error:
            reason = str(error) if isinstance(error, Unreliable) else _why_no_room(error)
            message = reason or f"{type(error).__name__}: {error}"
            Failure(Outcome.UNKNOWN_FAIL, self.result.stage, None, message).end(self.result)
            self.result.internal_error = "" if reason else traceback.format_exc()

    @contextlib.contextmanager
    def stage(self, stage: Stage, input_set: str | None = None) -> Iterator[None]:
        self.result.stage = stage
        self.progress(self.result, input_set)
        started = time.perf_counter()
        try:
            yield
        except (Failure, InternalError):
            raise
        except (Exception, SystemExit) as error:
            raise self._typed(error, stage) from error
        finally:
            times = self.result.times
            times[stage] = round(times.get(stage, 0.0) + time.perf_counter() - started, 6)

    def announce(self, input_set: str, stage: Stage | None = None) -> None:
        """Within a stage. Only a whole model's calls are slow enough to be worth a message."""
        if self.result.model:
            self.progress(replace(self.result, stage=stage or self.result.stage), input_set)

    def failure(self, outcome: Outcome, stage: Stage, message: str, mark: str) -> Failure:
        """With a first guess at the blame. A better one needs a caller that outlives a crash."""
        delegated = bool(self.result.partitions) or (
            self.prebuilt and not self.result.has_no_delegate
        )
        blame = first_guess(stage, delegates=self.delegates, delegated=delegated)
        return Failure(outcome, stage, blame, message, mark)

    def _typed(self, error: BaseException, stage: Stage) -> Failure:
        if isinstance(error, CannotRun):
            return only_lowered(stage, str(error))
        if isinstance(error, NoKernel):
            outcome = Outcome.SKIPPED if self.delegates else OUTCOME_OF_ERROR[stage]
            return Failure(outcome, stage, Blame.PORTABLE, str(error), str(error))
        text = str(error) if isinstance(error, BadCase | Unreliable) else _describe(error, stage)
        reason = _why_no_room(error)
        if reason or isinstance(error, Unreliable) or stage not in OUTCOME_OF_ERROR:
            return Failure(Outcome.UNKNOWN_FAIL, stage, None, f"{reason or ''}\n{text}".strip())
        sign = signature.of_runtime_error if stage in _IN_THE_RUNTIME else signature.of_exception
        return self.failure(OUTCOME_OF_ERROR[stage], stage, text, sign(error))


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
        others = ("site-packages", contextlib.__file__, str(Path(__file__).parents[1]))
        frames = [f for f in frames if not any(place in f.filename for place in others)]
    if frames and stage not in _IN_THE_RUNTIME:
        text += f"\nraised in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno}"
    return text
