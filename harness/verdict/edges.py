"""Operators with steps, kinks or the edge of a domain.

Samples seldom land on the far side of an edge, so these are tried at the ends of their inputs'
budgets as well.
"""

import itertools

import torch
from torch import Tensor

from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import (
    MARGIN,
    Answers,
    Arithmetic,
    Estimate,
    Jumps,
    is_inexact,
    representable,
)
from etconform.harness.verdict.pointwise import scalar_loss
from etconform.harness.verdict.precision import Precision

Intervals = dict[Estimate, tuple[Tensor, Tensor]]

_REMAINDERS = frozenset({"remainder", "fmod"})
_DIVISIONS = frozenset({"floor_divide", *_REMAINDERS})
_STEPS = frozenset(
    [
        "floor",
        "ceil",
        "round",
        "trunc",
        "frac",
        "sign",
        "sgn",
        "heaviside",
        "threshold",
        "hardshrink",
        "copysign",
    ]
)
KINKS = frozenset(
    [
        "relu",
        "hardtanh",
        "clamp",
        "clamp_min",
        "clamp_max",
        "maximum",
        "minimum",
        "leaky_relu",
        "hardswish",
        "hardsigmoid",
        "softshrink",
        "sqrt",
        "rsqrt",
        "reciprocal",
        "div",
        "pow",
        "log",
        "log2",
        "log10",
        "log1p",
        "logit",
        "acos",
        "asin",
        "acosh",
        "atanh",
        "atan2",
    ]
)
# Smooth, but flat in places: at a turn, or where they saturate.
_CURVES = frozenset(
    """gelu silu mish elu celu softplus log_sigmoid_forward sigmoid tanh erf erfc exp exp2 expm1
    sin cos cosh""".split()  # noqa: SIM905
)


def bends(call: Call) -> bool:
    """Whether its slope may change within its input's budget. A quantizer's errors are so large."""
    is_square = call.name == "mul" and call.arguments["self"] is call.arguments["other"]
    return call.name in KINKS or bool(call.jumps and (call.name in _CURVES or is_square))


def divides_and_rounds(call: Call) -> bool:
    return call.name in _DIVISIONS or bool(call["rounding_mode"]) or bool(call["decimals"])


def is_step(call: Call, result_dtype: torch.dtype) -> bool:
    """Whether an elementwise call can turn a small error into a whole step."""
    if not any(operand.center.is_floating_point() for operand in call.operands):
        return False
    return call.name in _STEPS or divides_and_rounds(call) or not is_inexact(result_dtype)


def step(call: Call, dtype: torch.dtype, arithmetic: Arithmetic) -> Estimate:
    """Any result that inputs within their budgets could give is right."""
    intervals = {operand: operand.interval() for operand in call.inexact}
    if divides_and_rounds(call):
        intervals[call.operands[0]] = _with_quotient_error(call, arithmetic.working(dtype).unit)
    [center] = call.run()
    corners = _corners(call, intervals)
    if dtype == torch.bool and call.name in ("eq", "ne", "_to_copy", "logical_not"):
        corners = torch.cat([corners, _where_equal(call, intervals, center)[None]])
    if not center.is_floating_point():
        low, high = corners.amin(0).minimum(center), corners.amax(0).maximum(center)
        samples = Estimate(center).all_samples().clone()
        samples[1], samples[2] = low, high
        return Estimate(center, samples, Jumps.ANY if (low != high).any() else Jumps.NONE)
    finite = corners.where(corners.isfinite(), center)
    low, high = finite.amin(0).minimum(center), finite.amax(0).maximum(center)
    if call.name in _REMAINDERS:
        low, high = _past_wraps(call, intervals, low, high)
        lost = _remainder_loss(call, center, arithmetic.working(dtype))
        low, high = low - lost, high + lost
    reach = (high - center).maximum(center - low).nan_to_num(0.0, 0.0)
    # Scaled so that the budget of what follows is the effect of the whole step.
    samples = center + arithmetic.jitter(reach / MARGIN)
    _carry_specials(samples, corners, center)
    jumps = Jumps.ANY if reach.any() else Jumps.NONE
    return Estimate(center, samples, jumps, Answers(bounds=(low, high)))


def past_kinks(call: Call, result: Estimate, arithmetic: Arithmetic) -> Estimate:
    """Adds to `result` whatever lies within its inputs' budgets and beyond its samples."""
    # Corners would count the errors of two operands in full, where the samples add them as noise.
    operand = call.inexact[-1]
    corners = _corners(call, {operand: operand.interval()})
    reach = (corners - result.center).abs().nan_to_num(0.0, 0.0).amax(0)
    samples = result.all_samples() + arithmetic.jitter((reach / MARGIN - result.noise).relu())
    _carry_specials(samples, corners, result.center)
    return Estimate(result.center, samples, result.jumps)


def _corners(call: Call, intervals: Intervals) -> Tensor:
    def run(ends: tuple[Tensor, ...]) -> Tensor:
        chosen = dict(zip(intervals, ends, strict=True))
        return call.run(lambda operand: chosen.get(operand, operand.center))[0]

    return torch.stack([run(ends) for ends in itertools.product(*intervals.values())])


def _carry_specials(samples: Tensor, corners: Tensor, center: Tensor) -> None:
    """Where a corner is finite and the center is not, or the reverse, either is right."""
    for index, corner in ((1, corners[0]), (2, corners[-1])):
        samples[index] = corner.where(corner.isfinite() != center.isfinite(), samples[index])


def _with_quotient_error(call: Call, unit: float) -> tuple[Tensor, Tensor]:
    """The quotient is rounded before its fraction is dropped, unless it has none."""
    low, high = call.operands[0].interval()
    error = (4 * unit * call.first.double().abs()).nan_to_num(0.0, 0.0)
    if call["other"] is not None and isinstance(call["self"], Tensor):
        error = error.where(torch.fmod(call["self"], call["other"]) != 0, 0.0)
    return low - error, high + error


def _past_wraps(
    call: Call, intervals: Intervals, low: Tensor, high: Tensor
) -> tuple[Tensor, Tensor]:
    """Where a remainder wraps, it reaches zero and its divisor inside an interval."""
    dividends, divisors = (_ends(call.arguments[name], intervals) for name in ("self", "other"))
    pairs = [(a.double(), b.double()) for a in dividends for b in divisors]
    if call.name == "fmod":
        wholes, limits = [(a / b).trunc() for a, b in pairs], [b.copysign(a) for a, b in pairs]
    else:
        wholes, limits = [(a / b).floor() for a, b in pairs], [b + 0 * a for a, b in pairs]
    quotients, ends = torch.stack(wholes), torch.stack(limits)
    wraps = (quotients.amin(0) < quotients.amax(0)) & ends.isfinite().all(0)
    least, most = ends.amin(0).clamp(max=0), ends.amax(0).clamp(min=0)
    return low.minimum(least).where(wraps, low), high.maximum(most).where(wraps, high)


def _ends(value: object, intervals: Intervals) -> tuple[Tensor, Tensor]:
    if isinstance(value, Estimate):
        return intervals.get(value, (value.center, value.center))
    return (torch.as_tensor(value, dtype=torch.float64),) * 2


def _remainder_loss(call: Call, center: Tensor, working: Precision) -> Tensor:
    """Unlike a whole number, a remainder is rounded, and so is a scalar divisor."""
    rounding = (center.abs() * working.unit).masked_fill(representable(center, working), 0.0)
    return rounding.nan_to_num(0.0, 0.0) + scalar_loss(call, center, working)


def _where_equal(call: Call, intervals: Intervals, center: Tensor) -> Tensor:
    """A test for equality, or for zero, changes inside an interval and not at its ends."""
    (low, high), (other_low, other_high) = (
        _ends(call.arguments.get(n, 0), intervals) for n in ("self", "other")
    )
    may_equal = (low <= other_high) & (high >= other_low)
    return center.masked_fill(may_equal, call.name in ("eq", "logical_not"))
