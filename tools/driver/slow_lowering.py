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
            f"Lowering may be many times slower than usual: this ExecuTorch or torch is not as "
            f"these shortcuts expect, so they stepped aside: {', '.join(names)}. "
            "Results are not affected.",
            file=sys.stderr,
            flush=True,
        )
