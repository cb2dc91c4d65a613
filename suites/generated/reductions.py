"""Operators that reduce, scan, sort or normalise along dimensions."""

import math
from typing import Any

import torch

from etconform.harness.authoring.tensors import POSITIVE, between
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import (
    ALL,
    FLOATS,
    NUMBERS,
    WIDE_FLOATS,
    Spec,
    one_of,
    tensor,
)

_EPSILON = one_of(1e-5, 1e-3, 0.5)


def _accumulator(d: Draw) -> torch.dtype | None:
    wider = torch.float64 if d.dtype.is_floating_point else d.one_of(torch.int64, torch.float32)
    return d.one_of(None, None, wider)


def _factors(d: Draw) -> Any:
    """Their product stays in range."""
    values = between(0.9, 1.1) if d.dtype.is_floating_point else between(-d.dtype.is_signed, 1)
    return d.tensor(d.shape(), values)


def _by_channel(d: Draw) -> Any:
    return d.maybe(d.tensor([d.extent(1)]))


def _divisor_of(d: Draw, number: int) -> int:
    return d.one_of(*(n for n in range(1, number + 1) if number % n == 0), 1)


_ALONG_ONE = {"self": tensor(), "dim": Draw.axis, "keepdim": Draw.flag}
_ALONG_SOME = {"self": tensor(), "dim": Draw.axes, "keepdim": Draw.flag}
_AFFINE = {"weight": _by_channel, "bias": _by_channel}
_STATISTICS = {
    "running_mean": lambda d: d.tensor([d.extent(1)]),
    "running_var": lambda d: d.tensor([d.extent(1)], POSITIVE),
    "momentum": 0.1,
    "eps": _EPSILON,
}

SPECS = [
    *(Spec(f"{name}.default", ALL, **_ALONG_SOME) for name in ("amax", "amin")),
    *(Spec(f"{name}.default", ALL, self=tensor()) for name in ("any", "max", "min")),
    *(Spec(f"{name}.dim", ALL, **_ALONG_ONE) for name in ("any", "max", "min")),
    Spec("any.dims", ALL, self=tensor(), dim=lambda d: d.maybe(d.axes()), keepdim=Draw.flag),
    *(
        Spec(name, NUMBERS, self=tensor(), dim=lambda d: d.maybe(d.axis()), keepdim=Draw.flag)
        for name in ("argmax.default", "argmin.default")
    ),
    Spec("sum.dim_IntList", ALL, **_ALONG_SOME, dtype=_accumulator),
    Spec("mean.default", FLOATS, self=tensor(), dtype=_accumulator),
    Spec("mean.dim", FLOATS, **_ALONG_SOME, dtype=_accumulator),
    Spec("prod.default", ALL, self=_factors, dtype=_accumulator),
    Spec("prod.dim_int", ALL, self=_factors, dim=Draw.axis, keepdim=Draw.flag, dtype=_accumulator),
    Spec("cumsum.default", ALL, self=tensor(), dim=Draw.axis, dtype=_accumulator),
    Spec("var.dim", FLOATS, **_ALONG_SOME | {"self": tensor(least=2)}, unbiased=Draw.flag),
    Spec(
        "var.correction",
        FLOATS,
        **_ALONG_SOME | {"self": tensor(least=2)},
        correction=one_of(None, 0, 1, 0.5),
    ),
    Spec("sort.default", ALL, self=tensor(), dim=Draw.axis, descending=Draw.flag),
    Spec(
        "topk.default",
        NUMBERS,
        self=tensor(),
        dim=Draw.axis,
        k=lambda d: d.integer(min(1, d.extent(d.dim)), d.extent(d.dim)),
        largest=Draw.flag,
        sorted=Draw.flag,
    ),
    *(
        Spec(name, FLOATS, self=tensor(), dim=Draw.axis, half_to_float=False)
        for name in ("_softmax.default", "_log_softmax.default")
    ),
    Spec(
        "_native_batch_norm_legit_no_training.default",
        FLOATS,
        input=tensor(least_rank=2),
        **_AFFINE,
        **_STATISTICS,
    ),
    Spec(
        "_native_batch_norm_legit.default",
        FLOATS,
        input=tensor(least_rank=2),
        **_AFFINE,
        **_STATISTICS,
        training=False,
    ),
    Spec(
        "_native_batch_norm_legit.no_stats",
        FLOATS,
        input=tensor(least_rank=2, least=2),
        **_AFFINE,
        training=True,
        momentum=0.1,
        eps=_EPSILON,
    ),
    Spec(
        "native_group_norm.default",
        FLOATS,
        input=tensor(least_rank=2),
        **_AFFINE,
        N=lambda d: d.extent(0),
        C=lambda d: d.extent(1),
        HxW=lambda d: math.prod(d.x.shape[2:]),
        group=lambda d: _divisor_of(d, d.C),
        eps=_EPSILON,
    ),
    Spec(
        "native_layer_norm.default",
        FLOATS,
        input=tensor(least_rank=1),
        normalized_shape=lambda d: list(d.x.shape[d.integer(0, d.rank - 1) :]),
        weight=lambda d: d.maybe(d.tensor(d.normalized_shape)),
        bias=lambda d: d.maybe(d.tensor(d.normalized_shape)),
        eps=_EPSILON,
    ),
    Spec(
        "_pdist_forward.default",
        WIDE_FLOATS,
        self=lambda d: d.tensor([d.size(24, least=2), d.size(40)]),
        p=one_of(0.0, 1.0, 2.0, 3.0, math.inf),
    ),
    Spec(
        "_cdist_forward.default",
        WIDE_FLOATS,
        x1=lambda d: d.tensor([*d.integers(d.integer(0, 2), 1, 3), d.size(12), d.size(16)]),
        x2=lambda d: d.tensor([*d.narrower(d.x.shape[:-2]), d.size(12), d.extent(-1)]),
        p=one_of(0.0, 1.0, 2.0, 3.0, math.inf),
        compute_mode=one_of(None, 2),
    ),
    Spec(
        "_fft_r2c.default",
        WIDE_FLOATS,
        self=tensor(least_rank=1),
        dim=lambda d: sorted(axis % d.rank for axis in d.axes()),
        normalization=one_of(0, 1, 2),
        onesided=one_of(True, True, False),
    ),
    Spec(
        "_fft_c2r.default",
        (torch.complex64, torch.complex128),
        self=tensor(least_rank=1, least=2),
        dim=lambda d: [d.rank - 1],
        normalization=one_of(0, 1, 2),
        last_dim_size=lambda d: 2 * (d.extent(-1) - 1) + d.integer(0, 1),
    ),
]
