"""How wrong a fault can make the result of a node that it matches. See docs/faults.md."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from torch import Tensor

    from etconform.harness.graph.op import Op

    Amount: TypeAlias = Tensor | float


@dataclass(frozen=True)
class OffBy:
    """The most that an element may be off, beyond its budget. The parts add up.

    Attributes:
        absolute: The same for every element.
        relative: A share of the element's right value.
        steps: Of the grid to which the result is quantized. A result that stays float gets none.
        each: Takes the node, its tensor operands and its right result, all in float64, and gives
            an amount for each element. Infinity, or True, allows any value there. A tuple has
            the amounts of several results.
    """

    absolute: float = 0.0
    relative: float = 0.0
    steps: float = 0.0
    each: "Callable[[Op, Sequence[Tensor], Tensor], Amount | Sequence[Amount]] | None" = None

    def __post_init__(self) -> None:
        amounts = (self.absolute, self.relative, self.steps)
        if not all(amount >= 0 for amount in amounts) or not (any(amounts) or self.each):
            raise ValueError("OffBy needs an amount above 0, and takes none below")


def _not_finite(op: "Op", operands: "Sequence[Tensor]", result: "Tensor") -> "Tensor":
    """The result's element, or that of an operand in the same place."""
    where = ~result.isfinite()
    for operand in operands:
        if operand.shape == result.shape:
            where |= ~operand.isfinite()
    return where


ANY_VALUE = OffBy(absolute=math.inf)
# For a fault that only loses NaN or infinity. Every other element must be right.
WHERE_NOT_FINITE = OffBy(each=_not_finite)
