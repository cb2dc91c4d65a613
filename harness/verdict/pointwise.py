"""What elementwise operators may lose, in units of the working precision's roundoff."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from etconform.harness.verdict.call import Call
from etconform.harness.verdict.estimate import MARGIN, Estimate, representable
from etconform.harness.verdict.precision import Precision

# One IEEE rounding, so a result that the precision can hold is the only right one.
_CORRECTLY_ROUNDED = frozenset({"add", "sub", "rsub", "mul", "_to_copy", "copy"})


def _magnitude(call: Call, name: str) -> Tensor | float:
    value = call[name]
    return value.double().abs() if isinstance(value, Tensor) else abs(value)


def _scaled_operand(call: Call, _: Tensor) -> Tensor | float:
    if call["alpha"] in (None, 1):
        return 0.0
    return abs(call["alpha"]) * _magnitude(call, "self" if call.name == "rsub" else "other")


def _input(call: Call, _: Tensor) -> Tensor | float:
    return _magnitude(call, "self")


def _exponent(_: Call, size: Tensor) -> Tensor:
    return size * size.log().abs() / 2


def _halves(call: Call) -> tuple[Tensor, ...]:
    return call.first.chunk(2, call["dim"])


# Beyond a rounding or two of the result. Each takes the call and the size of its result.
_FURTHER_LOSS: dict[str, Callable[[Call, Tensor], Tensor | float]] = {
    **dict.fromkeys(("add", "sub", "rsub"), _scaled_operand),
    # x times a factor that cancels to nothing in the tail, or a sum with x.
    **dict.fromkeys(("gelu", "hardswish", "addcmul", "addcdiv"), _input),
    # The exponent is rounded before it is raised.
    **dict.fromkeys(("exp", "exp2", "pow", "sinh", "cosh", "sigmoid", "silu", "mish"), _exponent),
    "softplus": lambda call, size: size * (-call["beta"] * call.first).relu() / 2,
    "glu": lambda call, size: size * (-_halves(call)[1]).relu() / 2,
    # A difference of numbers near 1, or an argument reduced to such a number.
    **dict.fromkeys(
        ("hardsigmoid", "cos", "log", "log2", "log10", "logit"), lambda call, size: 1.0
    ),
    "sin": lambda call, size: call.first.abs().clamp(max=1),
    "tan": lambda call, size: call.first.abs().clamp(max=1) * (1 + size.square()),
    "lerp": lambda call, size: (
        (_magnitude(call, "self") + _magnitude(call, "end")) * (1 + _magnitude(call, "weight"))
    ),
}

# The size of what a gate multiplies.
_GATED: dict[str, Callable[[Call], Tensor]] = {
    **dict.fromkeys(("silu", "mish"), lambda call: (-call.first).relu()),
    "glu": lambda call: _halves(call)[0].abs(),
}

_UNTAGGED = frozenset({"glu", "log_sigmoid_forward", "_prelu_kernel", "floor_divide", "hardswish"})


def is_pointwise(call: Call) -> bool:
    known = call.name in _CORRECTLY_ROUNDED or call.name in _UNTAGGED
    return known or torch.Tag.pointwise in call.op.tags


def loss(call: Call, result: Estimate, working: Precision) -> Tensor:
    size = result.center.abs()
    if call.name in _CORRECTLY_ROUNDED:
        exact = representable(result.center, working) & (result.noise == 0)
        lost = size.masked_fill(exact, 0.0)
    else:
        lost = 2 * size
    if call.name in _FURTHER_LOSS:
        further = torch.as_tensor(_FURTHER_LOSS[call.name](call, size))
        lost = lost + further.nan_to_num(0.0, 0.0)
    if call.name in _GATED:
        # The gate may be flushed to zero before it is multiplied.
        lost = lost + _GATED[call.name](call) * (working.tiny / working.unit / MARGIN)
    return lost.nan_to_num(0.0, 0.0)


def with_limits(call: Call, result: Estimate) -> Estimate:
    """At minus infinity these tend to 0, though their formulas give NaN. Eager's stays right."""
    is_gated = call.name in ("gelu", "silu", "mish", "hardswish")
    if not (is_gated and (at_limit := call.first == -math.inf).any()):
        return result
    samples = None if result.samples is None else result.samples.masked_fill(at_limit, 0.0)
    return Estimate(result.center.masked_fill(at_limit, 0.0), samples, result.jumps)


def pole_loss(call: Call) -> Tensor | float:
    """Infinite where the input's own error could carry it to a pole."""
    if call.name != "tan" or not call.inexact:
        return 0.0
    near = call.first.cos().abs() < MARGIN * call.operands[0].noise
    return torch.where(near, math.inf, 0.0)


def scalar_loss(call: Call, center: Tensor, working: Precision) -> Tensor | float:
    """What rounding the call's Python scalars to the working precision does, as an error."""
    changed = {
        name: rounded
        for name, value in call.arguments.items()
        if isinstance(value, float) and (rounded := _round(value, working)) != value
    }
    if not changed:
        return 0.0
    return (call.run(**changed)[0] - center).abs().nan_to_num(0.0, 0.0)


def _round(value: float, precision: Precision) -> float:
    # A scalar past the precision's range must not become infinite: PyTorch's does not.
    if not abs(value) <= precision.largest or precision.bits > 40:
        return value
    exponent = math.frexp(max(abs(value), precision.tiny))[1] - precision.bits
    return math.ldexp(round(math.ldexp(value, -exponent)), exponent)
