"""How a stage or a check fails: where, in what way, and whose fault it seems to be."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from etconform.harness.result import Blame, Check, Outcome, Stage

LOWERING = (Stage.LOWER, Stage.SERIALIZE)
DEATHS = (Outcome.CRASH, Outcome.TIMEOUT)
_BLAME_BY_STAGE = {
    Stage.BUILD: Blame.CASE,
    Stage.REFERENCE: Blame.CASE,
    Stage.EXPORT: Blame.EXPORT,
    Stage.QUANTIZE: Blame.QUANTIZER,
}


class Kind(enum.Enum):
    """What code must tell apart, among failures of one outcome."""

    NO_KERNEL = enum.auto()
    # The C++ runner caught a read or a write in the act.
    MEMORY_FAULT = enum.auto()
    # The worker passed its limit of time or memory.
    OVERRUN = enum.auto()
    # The cached program is of other tensors than the case now has.
    STALE = enum.auto()


@dataclass
class Failure(Exception):
    """One that is `skipped` or `broken` says that a check could not finish. Others are findings.

    Attributes:
        blame: None if nothing was learnt of the flow: the executor or the machine failed.
        message: For people. Nothing decides by it.
        signature: The same on every processor.
        figure: By how much a limit was missed.
        check: The one that met it. None while the program was being made.
        signal: That which killed the worker.
        internal_error: The traceback of an exception inside etconform.
        calls: Those that led to it, if it came before there was a program.
    """

    outcome: Outcome
    stage: Stage
    blame: Blame | None
    message: str
    signature: str = ""
    figure: str = ""
    input_set: str | None = None
    kind: Kind | None = None
    check: Check | None = None
    signal: str | None = None
    internal_error: str = ""
    calls: Sequence[Any] = ()

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """An exception is pickled by its `args`, which keywords do not fill."""
        return Failure, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def broken(self) -> bool:
        return self.outcome.failed and (self.blame is None or self.stage == Stage.BUILD)

    @property
    def first_line(self) -> str:
        return self.message.strip().partition("\n")[0]


def first_guess(stage: Stage, *, delegates: bool, delegated: bool) -> Blame:
    """What the stage alone says, given whether the flow delegates, and whether it did."""
    if stage in LOWERING:
        return Blame.BACKEND if delegates else Blame.EXPORT
    return _BLAME_BY_STAGE.get(stage, Blame.BACKEND if delegated else Blame.PORTABLE)
