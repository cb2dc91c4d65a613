"""Operators that work element by element."""

from typing import Any

import torch

from etconform.harness.authoring.tensors import ANY, NONZERO, POSITIVE, between
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import (
    ALL,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Spec,
    broadcast,
    exact_scalar,
    one_of,
    tensor,
)

_BITS = (*INTEGERS, torch.bool)
_ROUNDING = one_of(None, "trunc", "floor")


def _within(low: int, high: int) -> Any:
    """A tensor in a function's domain, as far as the dtype reaches into it."""
    return lambda d: d.tensor(d.shape(), between(low if d.dtype.is_signed else max(low, 0), high))


def _divisor(d: Draw) -> Any:
    return d.scalar() or 1


def _tensor_divisor(d: Draw) -> Any:
    values = between(1, 1) if d.dtype == torch.bool else NONZERO
    return d.tensor(d.broadcasting(d.x.shape), values)


def _exponent(d: Draw) -> Any:
    return d.scalar(-4 if d.dtype.is_floating_point else 0, 4)


def _exponents(d: Draw) -> Any:
    return between(-3 if d.dtype.is_floating_point else 0, 3)


_UNARY = {
    ALL: """asinh atan cos cosh erf exp expm1 isinf isnan logical_not sigmoid sign sin sinh tan
        tanh""",
    NUMBERS: "abs ceil floor neg relu round trunc",
    FLOATS: "hardsigmoid hardswish mish silu",
    _BITS: "bitwise_not",
}
_COMPARISONS = ("eq", "ge", "gt", "le", "lt", "ne")
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")

SPECS = [
    *(
        Spec(f"{name}.default", dtypes, self=tensor())
        for dtypes, names in _UNARY.items()
        for name in names.split()
    ),
    *(
        Spec(f"{name}.default", ALL, self=tensor(values=POSITIVE))
        for name in ("log", "log10", "log1p", "log2", "rsqrt", "sqrt")
    ),
    *(Spec(f"{name}.default", ALL, self=_within(-1, 1)) for name in ("acos", "asin", "atanh")),
    Spec("acosh.default", ALL, self=_within(1, 100)),
    Spec("reciprocal.default", ALL, self=tensor(values=NONZERO)),
    *(
        Spec(f"{name}.default", ALL, self=tensor(), other=broadcast())
        for name in ("atan2", "logical_and", "logical_or", "logical_xor", "maximum", "minimum")
    ),
    *(Spec(f"{n}.Tensor", ALL, self=tensor(), other=broadcast()) for n in (*_COMPARISONS, "mul")),
    *(Spec(f"{n}.Scalar", ALL, self=tensor(), other=Draw.scalar) for n in (*_COMPARISONS, "mul")),
    *(Spec(f"{name}.Tensor", _BITS, self=tensor(), other=broadcast()) for name in _BITWISE),
    *(Spec(f"{name}.Scalar", _BITS, self=tensor(), other=exact_scalar) for name in _BITWISE),
    *(
        Spec(
            f"{name}.{form}",
            dtypes,
            self=tensor(),
            other=other,
            alpha=lambda d: exact_scalar(d) if d.flag() else 1,
        )
        for name, dtypes in (("add", ALL), ("sub", NUMBERS))
        for form, other in (("Tensor", broadcast()), ("Scalar", Draw.scalar))
    ),
    Spec("div.Tensor", ALL, self=tensor(), other=_tensor_divisor),
    Spec("div.Scalar", ALL, self=tensor(), other=_divisor),
    Spec("div.Tensor_mode", NUMBERS, self=tensor(), other=_tensor_divisor, rounding_mode=_ROUNDING),
    Spec("div.Scalar_mode", NUMBERS, self=tensor(), other=_divisor, rounding_mode=_ROUNDING),
    Spec("floor_divide.default", NUMBERS, self=tensor(), other=_tensor_divisor),
    *(
        Spec(f"{name}.{form}", NUMBERS, self=tensor(), other=other)
        for name in ("fmod", "remainder")
        for form, other in (("Tensor", _tensor_divisor), ("Scalar", _divisor))
    ),
    Spec(
        "pow.Tensor_Scalar",
        ALL,
        exponent=_exponent,
        self=lambda d: d.tensor(d.shape(), POSITIVE if d.exponent % 1 or d.exponent < 0 else ANY),
    ),
    Spec(
        "pow.Tensor_Tensor",
        NUMBERS,
        self=tensor(values=POSITIVE),
        exponent=lambda d: broadcast(_exponents(d))(d),
    ),
    Spec(
        "pow.Scalar",
        ALL,
        self=lambda d: 2 if d.dtype == torch.bool else d.scalar(0.25, 20),
        exponent=lambda d: d.tensor(d.shape(), _exponents(d)),
    ),
    Spec(
        "clamp.default",
        NUMBERS,
        self=tensor(),
        min=lambda d: d.maybe(d.scalar()),
        max=lambda d: d.scalar() if d.min is None else d.maybe(d.scalar()),
    ),
    Spec(
        "clamp.Tensor",
        NUMBERS,
        self=tensor(),
        min=lambda d: d.maybe(d.tensor(d.narrower(d.x.shape))),
        max=lambda d: d.tensor(d.narrower(d.x.shape)) if d.min is None or d.flag() else None,
    ),
    Spec(
        "hardtanh.default",
        NUMBERS,
        self=tensor(),
        min_val=exact_scalar,
        max_val=lambda d: d.scalar(d.min_val, exact=True),
    ),
    Spec("leaky_relu.default", FLOATS, self=tensor(), negative_slope=Draw.scalar),
    Spec(
        "elu.default",
        FLOATS,
        self=tensor(),
        alpha=Draw.scalar,
        scale=lambda d: d.one_of(1, d.scalar(-10, 10)),
        input_scale=lambda d: d.one_of(1, d.scalar(0, 10)),
    ),
    Spec("gelu.default", FLOATS, self=tensor(), approximate=one_of("none", "tanh")),
    Spec("softplus.default", FLOATS, self=tensor(), beta=lambda d: d.scalar(0.25, 10)),
    Spec("threshold.default", NUMBERS, self=tensor(), threshold=exact_scalar, value=exact_scalar),
    Spec(
        "prelu.default",
        FLOATS,
        self=tensor(),
        weight=lambda d: d.tensor([d.one_of(1, d.extent(1)) if d.rank > 1 else 1]),
    ),
    Spec(
        "where.self",
        ALL,
        condition=lambda d: d.tensor(d.shape(), dtype=torch.bool),
        self=broadcast(),
        other=lambda d: d.tensor(d.narrower(d.x.shape)),
    ),
    Spec(
        "masked_fill.Scalar",
        ALL,
        self=tensor(),
        mask=lambda d: d.tensor(d.narrower(d.x.shape), dtype=torch.bool),
        value=exact_scalar,
    ),
    Spec("native_dropout.default", ALL, input=tensor(), p=lambda d: d.real(0, 1), train=False),
]
