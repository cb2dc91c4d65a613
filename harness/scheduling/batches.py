"""A batch: cases that one worker runs in turn, since a fresh fork is half of a small case's time.

Its passes count only if it leaves torch and ExecuTorch as it found them. Its failures always do.
"""

import functools
import gc
import itertools
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

from etconform.harness.case import AnyCase
from etconform.harness.checks import verdict
from etconform.harness.evidence import Attempt
from etconform.harness.failure import Kind
from etconform.harness.flow import Flow
from etconform.harness.patches import private
from etconform.harness.pipeline import path
from etconform.harness.result import Outcome, Stage
from etconform.harness.scheduling.together import Say, Seen, following
from etconform.harness.settings import Settings
from etconform.harness.shortcut import STOCK_PACKAGES
from etconform.harness.workers import memory

# Its results wait for its end, and the workers should finish together.
_SECONDS = 10.0
_PATCHED = "A case among these changed torch or ExecuTorch, which may be the cause."


def run(cases: Sequence[AnyCase], flow: Flow, settings: Settings, say: Say) -> None:
    functions, state, paths, modules = stock_functions(), _state(), sys.path[:], len(sys.modules)
    # Here garbage does matter, since fresh pages are slow.
    gc.set_threshold(20_000, 1000, 1000)
    memory.reuse_large_blocks()
    done, end = list[Seen](), time.monotonic() + _SECONDS
    for place, case in enumerate(cases):
        company = [earlier.id for earlier in cases[:place]]
        attempts = list(path.attempts(case, flow, settings, following([place], say), company))
        done.append(Seen(place, attempts, all(map(_ended_well, attempts))))
        sys.path[:] = paths
        is_spoilt = _state() != state or _has_helpers(modules)
        # No backend has seen a case that PyTorch rejects.
        has_failed = not done[-1].enough and attempts[0].stage != Stage.REFERENCE
        if has_failed or is_spoilt or time.monotonic() > end:
            break
        modules = len(sys.modules)
    is_patched = not all(before.items() <= now.items() for before, now in functions)
    for seen in done:
        say(_only_its_failures(seen) if is_patched and seen.place else seen)


def _ended_well(attempt: Attempt) -> bool:
    outcome = verdict.decide([attempt]).result
    lacks_kernel = any(failure.kind == Kind.NO_KERNEL for failure in attempt.failures)
    return outcome.passed or outcome == Outcome.LOWERED_ONLY or (outcome.skipped and lacks_kernel)


def _only_its_failures(seen: Seen) -> Seen:
    failed = [attempt for attempt in seen.attempts if attempt.has_failed]
    for attempt in failed:
        attempt.notes.append(_PATCHED)
    return Seen(seen.place, failed, enough=False)


@functools.cache
def stock_functions() -> list[tuple[dict[str, Any], Any]]:
    """Those of each module and class, beside the namespace that they must still be in."""
    modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in STOCK_PACKAGES]
    spaces = [
        object.__getattribute__(module, "__dict__") for module in modules if module is not None
    ]
    classes = {id(v): v for space in spaces for v in space.values() if issubclass(type(v), type)}
    spaces += map(vars, classes.values())
    return [({k: v for k, v in space.items() if callable(v)}, space) for space in spaces]


def _state() -> list[object]:
    """What else a case is likely to change."""
    state: list[object] = [os.getcwd(), dict(os.environ)]
    if torch := sys.modules.get("torch"):
        state += [
            *private.registrations(),
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
            torch.is_autocast_enabled("cpu"),
            torch.get_float32_matmul_precision(),
            torch.backends.mkldnn.enabled,
        ]
    return state


def _has_helpers(modules_before: int) -> bool:
    """A module of the user's may keep state, and another folder may have one of its name."""
    new = itertools.islice(reversed(sys.modules), max(0, len(sys.modules) - modules_before))
    known = (*STOCK_PACKAGES, *sys.stdlib_module_names, "etconform", "sympy", "cloudpickle")
    return any(
        not n.startswith("etconform_file_") and n.partition(".")[0] not in known for n in new
    )
