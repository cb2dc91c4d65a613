"""A known fault: where it is, how it shows, and how to avoid it. See docs/faults.md."""

import enum
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from etconform.harness.faults.off_by import ANY_VALUE, WHERE_NOT_FINITE, OffBy
from etconform.harness.processors import known
from etconform.harness.result import Result

if TYPE_CHECKING:
    from etconform.harness.graph.op import Op

__all__ = ["ANY_VALUE", "WHERE_NOT_FINITE", "Fault", "Needs", "OffBy"]

WRONG_VALUES = "^wrong values"


class Needs(enum.Enum):
    """The values without which a fault does not show."""

    NON_FINITE = "NaN or infinity"
    HUGE = "huge values"
    ZERO = "zeros"


@dataclass(frozen=True)
class Fault:
    """
    Attributes:
        delegate: The id of the backend that has it, or the ids of several that share the code.
            None for a fault beneath every backend.
        releases: The releases of ExecuTorch in which it was seen.
        condition: Whether it may show at a node. It is asked of the exported graph, the
            quantized one and the decomposed one.
        error: A regex that finds the signature of each failure that it can cause.
        avoidable: Whether keeping those nodes out of the delegate avoids it.
        workaround: Any other way around it, as a sentence.
        fixed_in: The first release without it. Any other is taken to have it.
        flow: The one that its reproducer fails on. The default is the backend's first.
        processors: Those that have it, if some do not. Its reproducer runs on the first.
        varies: Whether it depends on what memory held, so that its reproducer may pass.
        uninitialized: Whether it shows only in a program that lacks the first values of its state.
        off_by: How wrong it can make the result of a matched node. None stands for any value.
        split_from: The entry that once held it too. A baseline with that name still covers it.
        in_float: For a fault of quantizing: whether the guard must keep a node of the exported
            graph in float.
        gone_with: Runtime options with which a case must pass, as `Backend.key` and a value.
        name, summary: The catalogue fills these in, from the file's name and its docstring.
    """

    delegate: str | Sequence[str] | None
    releases: Sequence[str]
    condition: "Callable[[Op], object]"
    error: str = WRONG_VALUES
    needs: Needs | None = None
    avoidable: bool = True
    workaround: str = ""
    fixed_in: str | None = None
    flow: str | None = None
    processors: Sequence[str] = ()
    varies: bool = False
    name: str = ""
    summary: str = ""
    uninitialized: bool = False
    off_by: OffBy | None = None
    split_from: str | None = None
    in_float: "Callable[[Op], object] | None" = None
    gone_with: Mapping[str, bool | int | str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        re.compile(self.error)
        if not isinstance(self.off_by, OffBy | None):
            raise TypeError("off_by takes an OffBy, ANY_VALUE or WHERE_NOT_FINITE")

    @property
    def gives_wrong_values(self) -> bool:
        return bool(re.search(self.error, "wrong values"))

    @property
    def is_bounded(self) -> bool:
        return self.off_by not in (None, ANY_VALUE)

    @property
    def delegates(self) -> Sequence[str]:
        return [self.delegate] if isinstance(self.delegate, str) else self.delegate or ()

    @property
    def is_avoidable(self) -> bool:
        return self.avoidable and self.delegate is not None

    @property
    def is_extreme(self) -> bool:
        """Avoiding these would undelegate most layers, for values that few models meet."""
        return self.needs in (Needs.NON_FINITE, Needs.HUGE)

    @property
    def advice(self) -> str:
        if self.workaround or not (self.is_avoidable or self.in_float):
            return self.workaround
        return "`--guard_extremes` avoids it." if self.is_extreme else "`--guard` avoids it."

    @property
    def note(self) -> str:
        return f"{self.summary} {self.advice}".strip()

    def can_give(self, failure: Result) -> bool:
        processor, *_ = *known.like(failure.platform, failure.features), failure.processor
        is_there = not self.processors or processor in self.processors
        # A user's own flow has the catalogues of every backend.
        if self.delegates and failure.partitions:
            is_there &= any(backend in failure.partitions for backend in self.delegates)
        is_there &= failure.uninitialized or not self.uninitialized
        return is_there and bool(re.search(self.error, failure.signature))
