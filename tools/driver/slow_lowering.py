"""Says that a shortcut has stepped aside, since nothing else shows why lowering is slow."""

import sys

from etconform.harness.result import Result, Stage

_told: set[str] = set()


def tell_once(result: Result) -> None:
    # A stored program keeps the names from when it was lowered.
    names = sorted(set(result.stepped_aside) - _told) if Stage.LOWER in result.times else []
    if names:
        _told.update(names)
        print(
            f"Lowering may be many times slower than usual: these shortcuts do not fit this "
            f"version of ExecuTorch or torch, and were turned off: {', '.join(names)}. "
            "Results are not affected.",
            file=sys.stderr,
            flush=True,
        )
