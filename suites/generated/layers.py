"""Matrix products, and operators that slide over images."""

import math

import torch

from etconform.harness.authoring.tensors import TensorSpec, Values, between, indices
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import (
    ALL,
    FLOATS,
    NUMBERS,
    WIDE_FLOATS,
    Rule,
    Spec,
    exact_scalar,
    one_of,
    tensor,
)

_FLOATS_AND_INT64 = (*FLOATS, torch.int64)
_RESIZED = (*FLOATS, torch.uint8)


def _columns(d: Draw) -> int:
    """Of a right operand, so that neither it nor the product passes the cap."""
    return d.size(d.limits.max_elements // max(1, d.extent(-1), math.prod(d.x.shape[:-1])))


def _kernel(d: Draw, dims: int) -> list[int]:
    return [d.integer(1, min(size, 4)) for size in d.x.shape[-dims:]]


def _dilation(d: Draw, kernel: list[int]) -> list[int]:
    """As far as the kernel still fits."""
    sizes = zip(d.x.shape[-len(kernel) :], kernel, strict=True)
    return [d.integer(1, min(3, (size - 1) // max(1, width - 1))) for size, width in sizes]


def _pool(dims: int) -> dict[str, Rule]:
    return {
        "self": tensor(dims + 1, dims + 2, dims + 2),
        "kernel_size": lambda d: _kernel(d, dims),
        "stride": lambda d: d.one_of([], d.integers(dims, 1, 3), d.integers(dims, 1, 3)),
        "padding": lambda d: [d.integer(0, width // 2) for width in d.kernel_size],
        "ceil_mode": Draw.flag,
    }


def _max_pool(dims: int) -> dict[str, Rule]:
    # With both, a window can hold nothing but padding, and then has no index.
    return _pool(dims) | {
        "dilation": lambda d: [1] * dims if any(d.padding) else _dilation(d, d.kernel_size)
    }


def _adaptive(dims: int) -> dict[str, Rule]:
    return {
        "self": tensor(dims + 1, dims + 2, share=2),
        "output_size": lambda d: [d.integer(1, size + 1) for size in d.x.shape[-dims:]],
    }


def _filters(d: Draw) -> TensorSpec:
    channels, each = d.extent(1), d.size(max(1, 16 // d.groups))
    leading = (channels, each) if d.transposed else (each * d.groups, channels // d.groups)
    return d.tensor([*leading, *d._kernel])


def _padding(dims: int, reach: int) -> Rule:
    """`reach` is how far short of its dimension's size a margin must stay."""
    return lambda d: [
        d.integer(0, min(3, size - reach)) for size in d.x.shape[::-1][:dims] for _ in range(2)
    ]


_RESIZE = {
    "input": tensor(4, share=4),
    "output_size": lambda d: d.one_of(None, [d.integer(1, 2 * n + 1) for n in d.x.shape[2:]]),
    "scale_factors": lambda d: (
        None if d.output_size else [d.one_of(1.0, 1.5, 2.0, 3.0) for _ in range(2)]
    ),
}
_AVERAGE = {"count_include_pad": Draw.flag}
_DIVISOR = {"divisor_override": one_of(None, None, 1, 3)}

SPECS = [
    Spec(
        "mm.default", NUMBERS, self=tensor(2), mat2=lambda d: d.tensor([d.extent(1), _columns(d)])
    ),
    Spec(
        "bmm.default",
        NUMBERS,
        self=tensor(3),
        mat2=lambda d: d.tensor([d.extent(0), d.extent(2), min(_columns(d), 16)]),
    ),
    Spec(
        "addmm.default",
        NUMBERS,
        mat1=tensor(2),
        mat2=lambda d: d.tensor([d.extent(1), _columns(d)]),
        self=lambda d: d.tensor(d.narrower([d.extent(0), d.mat2.shape[1]])),
        beta=lambda d: d.one_of(1, exact_scalar(d)),
        alpha=lambda d: d.one_of(1, exact_scalar(d)),
    ),
    Spec(
        "linear.default",
        NUMBERS,
        input=tensor(least_rank=1),
        weight=lambda d: d.tensor([_columns(d), d.extent(-1)]),
        bias=lambda d: d.maybe(d.tensor(d.weight.shape[:1])),
    ),
    Spec(
        "convolution.default",
        NUMBERS,
        input=tensor(3, 4, 4, 5, share=2),
        transposed=lambda d: d.dtype in _FLOATS_AND_INT64 and d.flag(),
        groups=lambda d: d.one_of(
            1, 1, *(n for n in (2, d.extent(1)) if n and not d.extent(1) % n)
        ),
        _kernel=lambda d: _kernel(d, d.rank - 2),
        weight=_filters,
        bias=lambda d: d.maybe(
            d.tensor([d.weight.shape[1] * d.groups if d.transposed else d.weight.shape[0]])
        ),
        stride=lambda d: d.integers(d.rank - 2, 1, 2 if d.transposed else 3),
        dilation=lambda d: (
            _dilation(d, d._kernel) if d.dtype.is_floating_point else [1] * (d.rank - 2)
        ),
        padding=lambda d: [d.integer(0, (n - 1) // 2 if d.transposed else 2) for n in d._kernel],
        output_padding=lambda d: [d.integer(0, stride - 1) for stride in d.stride],
    ),
    Spec("avg_pool1d.default", _FLOATS_AND_INT64, **_pool(1), **_AVERAGE),
    Spec("avg_pool2d.default", _FLOATS_AND_INT64, **_pool(2), **_AVERAGE, **_DIVISOR),
    Spec("avg_pool3d.default", (*WIDE_FLOATS, torch.int64), **_pool(3), **_AVERAGE, **_DIVISOR),
    Spec("max_pool2d.default", NUMBERS, **_max_pool(2)),
    Spec("max_pool2d_with_indices.default", NUMBERS, **_max_pool(2)),
    Spec("max_pool3d_with_indices.default", NUMBERS, **_max_pool(3)),
    Spec("adaptive_avg_pool1d.default", FLOATS, **_adaptive(1)),
    Spec("_adaptive_avg_pool2d.default", FLOATS, **_adaptive(2)),
    Spec("_adaptive_avg_pool3d.default", FLOATS, **_adaptive(3)),
    Spec("upsample_nearest2d.vec", _RESIZED, **_RESIZE),
    Spec("upsample_bilinear2d.vec", _RESIZED, **_RESIZE, align_corners=Draw.flag),
    Spec(
        "grid_sampler_2d.default",
        FLOATS,
        input=tensor(4, share=4),
        grid=lambda d: d.tensor([d.extent(0), *d.integers(2, 1, 4), 2], between(-1.2, 1.2)),
        interpolation_mode=one_of(0, 1, 2),
        padding_mode=one_of(0, 1, 2),
        align_corners=Draw.flag,
    ),
    Spec(
        "col2im.default",
        (*FLOATS, torch.bool),
        kernel_size=lambda d: d.integers(2, 1, 3),
        dilation=lambda d: d.integers(2, 1, 2),
        padding=lambda d: [d.integer(0, (width - 1) // 2) for width in d.kernel_size],
        stride=lambda d: d.integers(2, 1, 3),
        _blocks=lambda d: d.integers(2, 1, 4),
        output_size=lambda d: [
            (d._blocks[i] - 1) * d.stride[i]
            + d.dilation[i] * (d.kernel_size[i] - 1)
            + 1
            - 2 * d.padding[i]
            for i in range(2)
        ],
        self=lambda d: d.tensor(
            [d.size(3), d.size(3) * math.prod(d.kernel_size), math.prod(d._blocks)]
        ),
    ),
    *(
        Spec(
            f"{kind}_pad{dims}d.default",
            NUMBERS,
            self=tensor(dims + 1, dims + 2, share=4),
            padding=_padding(dims, reach),
        )
        for kind, reach in (("reflection", 1), ("replication", -3))
        for dims in (1, 2, 3)
    ),
    Spec(
        "constant_pad_nd.default",
        ALL,
        self=tensor(least_rank=1, share=4),
        pad=lambda d: [
            d.integer(-(size > 2), 2)
            for size in d.x.shape[::-1][: d.integer(1, d.rank)]
            for _ in range(2)
        ],
        value=exact_scalar,
    ),
    Spec(
        "embedding.default",
        ALL,
        weight=tensor(2, least=1),
        indices=lambda d: indices(
            d.shape(share=d.extent(1)), d.extent(0), dtype=d.one_of(torch.int64, torch.int32)
        ),
    ),
    Spec(
        "_embedding_bag.default",
        FLOATS,
        weight=tensor(2, least=1),
        indices=lambda d: indices([d.size(16, least=1)], d.extent(0)),
        offsets=TensorSpec((1,), torch.int64, Values(bounds=(0, 0), strict=True)),
        scale_grad_by_freq=False,
        mode=one_of(0, 1, 2),
    ),
]
