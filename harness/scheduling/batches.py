"""A row: cases that one worker runs in turn, since a fresh fork is half of a small case's time.

A row vouches only for what does not fail, and only if it leaves torch and ExecuTorch as it found
them. Each other case gets a worker of its own.
"""

import functools
import gc
import itertools
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from etconform.harness.case import Source
from etconform.harness.flow import Flow
from etconform.harness.pipeline.path import run_on_each
from etconform.harness.result import Blame, Outcome, Result, Stage
from etconform.harness.settings import Settings
from etconform.harness.shortcut import STOCK_PACKAGES
from etconform.harness.workers import memory
from etconform.harness.workers.isolation import Send

# Its results wait for its end, and the workers should finish together.
_SECONDS = 10.0


def run(
    cases: Sequence[Source], flow: Flow, settings: Settings, send: Send
) -> Iterator[tuple[int, list[Result] | None]]:
    """A case's place with its results, or with None if it must run alone.

    It sends each place as it begins there. What is not yielded was not begun.
    """
    functions, state, paths, modules = stock_functions(), _state(), sys.path[:], len(sys.modules)
    # Here garbage does matter, since fresh pages are slow.
    gc.set_threshold(20_000, 1000, 1000)
    memory.reuse_large_blocks()
    done, end = list[list[Result] | None](), time.monotonic() + _SECONDS
    for place, case in enumerate(cases):
        send(place)
        results = list(run_on_each(case, flow, settings, lambda result, input_set: None))
        done.append(results if all(map(_ended_well, results)) else None)
        sys.path[:] = paths
        is_spoilt = _state() != state or _has_helpers(modules)
        # No backend has seen a case that PyTorch rejects.
        has_failed = not done[-1] and results[0].stage != Stage.REFERENCE
        if has_failed or is_spoilt or time.monotonic() > end:
            break
        modules = len(sys.modules)
    if not all(own.items() <= now.items() for own, now in functions):
        done[1:] = [None] * len(done[1:])
    yield from enumerate(done)


def _ended_well(result: Result) -> bool:
    lacks_kernel = result.result == Outcome.SKIPPED and result.blame == Blame.PORTABLE
    return result.result.passed or result.result == Outcome.LOWERED_ONLY or lacks_kernel


@functools.cache
def stock_functions() -> list[tuple[dict[str, Any], Any]]:
    """Those of each module and class, beside the namespace that they must still be in."""
    modules = [own for name, own in sys.modules.items() if name.partition(".")[0] in STOCK_PACKAGES]
    spaces = [object.__getattribute__(own, "__dict__") for own in modules if own is not None]
    classes = {id(v): v for space in spaces for v in space.values() if issubclass(type(v), type)}
    spaces += map(vars, classes.values())
    return [({k: v for k, v in space.items() if callable(v)}, space) for space in spaces]


def _state() -> list[object]:
    """What else a case is likely to change."""
    registered = torch.library._defs, torch.library._impls, torch.ops.loaded_libraries
    return [
        *map(len, registered),
        *torch._decomp.decomposition_table.values(),
        torch.get_default_dtype(),
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_float32_matmul_precision(),
        torch.backends.mkldnn.enabled,
        os.getcwd(),
        dict(os.environ),
    ]


def _has_helpers(modules_before: int) -> bool:
    """A module of the user's may keep state, and another folder may have one of its name."""
    new = itertools.islice(reversed(sys.modules), max(0, len(sys.modules) - modules_before))
    known = (*STOCK_PACKAGES, *sys.stdlib_module_names, "etconform", "sympy", "cloudpickle")
    return any(
        not n.startswith("etconform_file_") and n.partition(".")[0] not in known for n in new
    )
