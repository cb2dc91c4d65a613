"""What the reference yields: plain arrays, which can be stored and judged against elsewhere."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Output:
    """One output of a program. `dtype` is its own name: numpy holds a bfloat16 as float32."""

    dtype: str
    values: Array


@dataclass(frozen=True)
class Budget:
    """The answers that honest arithmetic could give, element by element.

    Attributes:
        low, high: The finite answers. Where none is right, `low` exceeds `high`.
        nan, above, below: Where NaN, plus infinity and minus infinity are right.
        noise: The typical size of an honest error.
        rms_limit: The most that the RMS of error over noise may be. None sets no limit.
        ceiling: The most that the RMS error may be, however wide the rest allows.
        useful: Likewise, where 16-bit sums or flushing could honestly lose more than is of use.
    """

    low: Array
    high: Array
    nan: Array
    above: Array
    below: Array
    noise: Array
    rms_limit: float | None = None
    ceiling: float | None = None
    useful: float | None = None


@dataclass(frozen=True)
class Choice:
    """The right answers of an operator that returns indices, such as argmax or topk.

    An index is right if what it points at could equal what the reference's index points at.

    Attributes:
        low, high: The bounds of the operator's input, as rows of candidates.
        row: For each output element, the row that it chooses from.
        wanted_low, wanted_high: For each output element, the bounds of the value to choose.
        exact_ties_open: Whether any of several exactly equal candidates will do.
        distinct: Whether a candidate may be chosen only once.
    """

    low: Array
    high: Array
    row: Array
    wanted_low: Array
    wanted_high: Array
    exact_ties_open: bool
    distinct: bool


@dataclass(frozen=True)
class Expected:
    """One output of the reference. With no budget and no choice, it must be matched exactly.

    Attributes:
        unordered_axis: An axis along which the values may come in any order. They are stored
            sorted.
        weak: Whether the budget is so wide that a pass means little.
        is_input: Whether it is an input that the call writes, and not a value that it returns.
        unbounded: Whether it depends on an operator outside the `input_range` of its wider bound.
    """

    dtype: str
    values: Array
    budget: Budget | None = None
    choice: Choice | None = None
    unordered_axis: int | None = None
    weak: bool = False
    is_input: bool = False
    unbounded: bool = False

    @property
    def budget_share(self) -> float | None:
        """The RMS error that it allows, over its own RMS. None if it is no number to measure."""
        if self.values.dtype.kind != "f":
            return None
        if not self.budget:
            return 0.0
        with np.errstate(all="ignore"):
            room = (self.budget.high - self.budget.low) / 2
            if self.budget.rms_limit is not None:
                room = np.minimum(room, self.budget.noise * self.budget.rms_limit)
            finite = np.isfinite(self.values)
            size = np.linalg.norm(self.values[finite])
            return float(np.linalg.norm(np.asarray(room)[finite]) / size) if size else None
