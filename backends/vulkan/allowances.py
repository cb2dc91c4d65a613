"""What the Vulkan specification lets a driver lose.

The sections are those of its appendix "Vulkan Environment for SPIR-V", in version 1.4.360.
"""

import math
from dataclasses import replace

from etconform.harness.verdict.precision import Precision, WiderBound

_TABLE = 'Vulkan, "Precision of GLSL.std.450 Instructions"'


def allowed(precision: Precision) -> Precision:
    """ExecuTorch's shaders declare no execution mode for floats, so the defaults hold."""
    return replace(
        precision,
        # "Precision and Operation of SPIR-V Instructions": without SignedZeroInfNanPreserve, a
        # driver may assume that no operand or result is NaN or infinite.
        finite=True,
        # "Correctly Rounded": without RoundingModeRTE, either neighbour may be the result. The
        # chapter "Fundamentals" says so of stores too, in "Floating-Point Format Conversions".
        truncates=True,
    )


_SIN_AND_COS = WiderBound(
    f"{_TABLE}: an absolute error, and only from -pi to pi",
    absolute=2.0**-11,
    absolute_in_16_bits=2.0**-7,
    systematic=True,
    input_range=(-math.pi, math.pi),
)

# The table has tanh as sinh / cosh, and those as sums of exp(x) and exp(-x). Each exp may be off by
# 3 + 2|x| ULP, or 1 + 2|x| in float16, which moves the quotient by 1 - tanh(x)^2 times as many ULP
# of 1. That is under 4, or 2. The sums and the division are within the usual allowance.
_TANH = WiderBound(
    f"{_TABLE}: it inherits the error of exp(x) - exp(-x)",
    absolute=4 * 2.0**-23,
    absolute_in_16_bits=2 * 2.0**-10,
    systematic=True,
)

WIDER_BOUNDS = {"aten::sin": _SIN_AND_COS, "aten::cos": _SIN_AND_COS, "aten::tanh": _TANH}
