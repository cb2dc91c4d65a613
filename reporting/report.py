"""What every report of a run has in common."""

import re
from collections.abc import Sequence

from etconform.harness.result import AtStage, Result

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# The name of the failing entry that ends the CSV and the XML of a run that was cut short.
UNFINISHED = "(unfinished run)"
NEVER_ENDED = "The run is still going, was killed, or could not write this file."


class Report:
    """Takes results as they arrive, and keeps none of them."""

    def add(self, result: Result) -> None:
        raise NotImplementedError

    def at_stage(self, at: AtStage | None) -> None:
        """A whole model takes minutes, so it says how far it has come."""

    def close(self, unfinished: int) -> None:
        """`unfinished` counts the planned results that never came."""


def printable(text: str) -> str:
    """Spells out the control characters that would break XML, or drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def cut_short(unfinished: int) -> str:
    return f"The run was cut short: {unfinished} planned results are missing."
