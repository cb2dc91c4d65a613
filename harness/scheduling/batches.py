"""A batch: cases that one worker runs in turn, since a fresh fork is half of a small case's time.

Its passes count only if it leaves torch and ExecuTorch as it found them. Its failures always do.
"""

import gc
import time
from collections.abc import Sequence

from etconform.harness.case import AnyCase
from etconform.harness.checks import verdict
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Kind
from etconform.harness.flow import Flow
from etconform.harness.pipeline import path
from etconform.harness.result import Outcome, Stage
from etconform.harness.scheduling.together import Say, Seen, following
from etconform.harness.scheduling.traces import Traces
from etconform.harness.settings import Settings
from etconform.harness.workers import memory

# Its results wait for its end, and the workers should finish together.
_SECONDS = 10.0
_PATCHED = "A case among these changed torch or ExecuTorch, which may be the cause."


def run(cases: Sequence[AnyCase], flow: Flow, settings: Settings, say: Say) -> None:
    traces = Traces(any(case.is_outside for case in cases))
    # Here garbage does matter, since fresh pages are slow.
    gc.set_threshold(20_000, 1000, 1000)
    memory.reuse_large_blocks()
    done, end = list[Seen](), time.monotonic() + _SECONDS
    for place, case in enumerate(cases):
        company = [earlier.id for earlier in cases[:place]]
        attempts = list(path.attempts(case, flow, settings, following([place], say), company))
        done.append(Seen(place, attempts, all(map(_ended_well, attempts))))
        if traces.is_spoilt() or not went_well(attempts) or time.monotonic() > end:
            break
    is_patched = traces.is_patched()
    for seen in done:
        say(_only_its_failures(seen) if is_patched and seen.place else seen)


def went_well(attempts: Sequence[Attempt]) -> bool:
    """Whether its process is above suspicion. No backend has seen a case that PyTorch rejects."""
    return all(map(_ended_well, attempts)) or attempts[0].stage == Stage.REFERENCE


def _ended_well(attempt: Attempt) -> bool:
    outcome = verdict.decide([attempt]).result
    lacks_kernel = any(failure.kind == Kind.NO_KERNEL for failure in attempt.failures)
    return outcome.passed or outcome == Outcome.LOWERED_ONLY or (outcome.skipped and lacks_kernel)


def _only_its_failures(seen: Seen) -> Seen:
    failed = [attempt for attempt in seen.attempts if attempt.has_failed]
    for attempt in failed:
        attempt.notes.append(_PATCHED)
    return Seen(seen.place, failed, enough=False)
