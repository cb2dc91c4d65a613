"""Applies a flow's `WiderBound` to one operator's result."""

import math
from dataclasses import replace

from torch import Tensor

from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import (
    MARGIN,
    RMS_LIMIT,
    Answers,
    Arithmetic,
    Estimate,
    Jumps,
)
from etconform.harness.verdict.pointwise import is_pointwise
from etconform.harness.verdict.precision import FLOAT16, Precision, WiderBound


def rounded(
    call: Call,
    bound: WiderBound,
    result: Estimate,
    noise: Tensor,
    arithmetic: Arithmetic,
    working: Precision,
    flushes: bool,
) -> Estimate:
    """As `Arithmetic.rounded`. `noise` already has the bound's factor."""
    absolute = bound.absolute
    if working.bits <= FLOAT16.bits and bound.absolute_in_16_bits is not None:
        absolute = bound.absolute_in_16_bits
    if (outside := _outside(call, bound, result)) is not None:
        noise = noise.expand(outside.shape).masked_fill(outside, math.inf)
    found = arithmetic.rounded(result, noise + absolute / MARGIN, working, flushes)
    if bound.systematic and not found.center.is_complex():
        # All of it in every element must pass the test of bias. No element gets more for that.
        bounds = found.interval()
        found = arithmetic.rounded(result, noise + absolute / RMS_LIMIT, working, flushes)
        found.answers = Answers(bounds=bounds)
    return found if outside is None else replace(found, jumps=Jumps.UNBOUNDED)


def _outside(call: Call, bound: WiderBound, result: Estimate) -> Tensor | None:
    """Where an honest input may be out of the bound's range. None if that is nowhere."""
    if not (bound.input_range and call.operands) or call.first.is_complex():
        return None
    (least, most), (low, high) = bound.input_range, call.operands[0].interval()
    outside = (low < least) | (high > most)
    if not outside.any():
        return None
    # Only in an elementwise operator does an input's element have its own in the result.
    is_elementwise = is_pointwise(call) and call.name != "glu"
    return (outside if is_elementwise else outside.any()).expand(result.center.shape)
