"""The precisions that a flow can declare."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Precision:
    """A floating-point format: bits of significand, smallest normal and largest number.

    A `finite` one has no NaN and no infinity, so it is not given drawn input sets that need them.
    A `careful` one keeps sums in a wider format, and flushes no result of ordinary operands.
    One that `truncates` may round to either neighbour, as toward zero, in any format.
    """

    name: str
    bits: int
    tiny: float
    largest: float
    finite: bool = False
    careful: bool = False
    truncates: bool = False

    @property
    def unit(self) -> float:
        """The most that one rounding loses, relative to the result."""
        return 2.0 ** (1 - self.bits) if self.truncates else 2.0**-self.bits

    def holds(self, other: "Precision") -> bool:
        return self.bits >= other.bits and self.tiny <= other.tiny

    def meet(self, other: "Precision") -> "Precision":
        """What is left of a number that passes through both formats."""
        if self.holds(other) or other.holds(self):
            return other if self.holds(other) else self
        return Precision(
            f"{self.name} and {other.name}",
            min(self.bits, other.bits),
            max(self.tiny, other.tiny),
            min(self.largest, other.largest),
        )


@dataclass(frozen=True)
class WiderBound:
    """A backend's claim to more room on one operator.

    Attributes:
        reason: Why, for the reports.
        factor: Multiplies the rounding error that the operator is allowed.
        absolute: Is added to the budget of each element of its result.
        absolute_in_16_bits: Takes its place where the operator works in 16 bits.
        systematic: Whether every element may be off by all of `absolute`, and the same way.
        input_range: The least and the greatest first operand for which anything is promised.
            Outside it any result is right, and a pass is weak.
    """

    reason: str
    factor: float = 1.0
    absolute: float = 0.0
    absolute_in_16_bits: float | None = None
    systematic: bool = False
    input_range: tuple[float, float] | None = None


# Two bits short of the truth: the reference is float64 too, and has errors of its own.
FLOAT64 = Precision("float64", 51, 2.0**-1022, 1.7976931348623157e308)
FLOAT32 = Precision("float32", 24, 2.0**-126, 3.4028234663852886e38)
FLOAT16 = Precision("float16", 11, 2.0**-14, 65504.0)
BFLOAT16 = Precision("bfloat16", 8, 2.0**-126, 3.3895313892515355e38)

# Every operator computes in the dtype that the case gives it.
NATIVE = replace(FLOAT64, name="native")

# The steps of a quantized flow come from its graph. What is left unquantized is float32.
INT8 = replace(FLOAT32, name="int8")

# In smallest normal numbers. A processor that flushes subnormals does so inside a kernel too, which
# can zero a larger result: hardswish divides by 6, and then multiplies by 3.
FLUSHED_WITHIN = 4

BY_DTYPE = {precision.name: precision for precision in (FLOAT64, FLOAT32, FLOAT16, BFLOAT16)}
