"""Operators that reshape, index, copy or make tensors."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from etconform.harness.authoring.tensors import TensorSpec, indices
from etconform.suites.generated.draw import Draw
from etconform.suites.generated.spec import ALL, NUMBERS, Spec, exact_scalar, tensor

_AN_AXIS = {"self": tensor(least_rank=1, least=1), "dim": Draw.axis}


def _with_size(shape: Sequence[int], dim: int, *size: int) -> list[int]:
    """With no `size`, the dimension is dropped."""
    dim %= len(shape)
    return [*shape[:dim], *size, *shape[dim + 1 :]]


def _parts(d: Draw, total: int) -> list[int]:
    cuts = sorted(d.integers(d.integer(0, 3), 0, total))
    return [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]


def _factored(d: Draw) -> list[int]:
    """Another shape with as many elements."""
    left, sizes = math.prod(d.x.shape), []
    for _ in range(d.integer(0, d.limits.max_rank - 1) if left else 0):
        sizes.append(d.one_of(*(n for n in range(1, left + 1) if left % n == 0)))
        left //= sizes[-1]
    return d.shuffled([*sizes, d.one_of(left, -1 if left else 0)])


def _smaller(d: Draw) -> list[int]:
    return [d.integer(1, size) for size in d.x.shape]


def _bound(d: Draw) -> int | None:
    """Of a slice: it may lie outside the tensor."""
    return d.maybe(d.integer(-d.extent(d.dim) - 1, d.extent(d.dim) + 1))


def _position(d: Draw) -> int:
    return d.integer(-d.extent(d.dim), d.extent(d.dim) - 1)


def _distinct(d: Draw) -> TensorSpec:
    """Indices for a write. No two are equal, so the order of the writes does not matter."""
    shape = _with_size([1] * d.rank, d.dim, d.integer(1, d.extent(d.dim)))
    return indices(shape, d.extent(d.dim), distinct=True)


def _repeating(d: Draw) -> TensorSpec:
    return indices(_smaller(d), d.extent(d.dim))


def _like_index(d: Draw) -> TensorSpec:
    return d.tensor(d.index.shape)


def _index_list(d: Draw) -> list[TensorSpec | None]:
    count, skipped = d.size(6, least=1), d.integer(0, d.rank - 1)
    sizes = d.x.shape[skipped : d.integer(skipped + 1, d.rank)]
    return [*[None] * skipped, *(indices([count], size, negative=d.flag()) for size in sizes)]


def _own_dtype(d: Draw) -> torch.dtype:
    return d.dtype


def _any_shape(d: Draw) -> list[int]:
    return list(d.shape())


def _cast(d: Draw) -> torch.dtype:
    """A float that is out of an integer's range has no defined value."""
    return d.one_of(*(ALL[:6] + ALL[-1:] if d.dtype.is_floating_point else ALL))


_SLICE = {**_AN_AXIS, "start": _bound, "end": _bound, "step": lambda d: d.integer(1, 3)}
_SEVERAL: dict[str, Any] = {"_first": tensor(least_rank=1, share=4)}

SPECS = [
    *(Spec(f"{name}.default", ALL, self=tensor()) for name in ("alias", "clone", "nonzero")),
    Spec("_local_scalar_dense.default", ALL, self=lambda d: d.tensor([1] * d.integer(0, 2))),
    Spec("_to_copy.default", ALL, self=tensor(), dtype=_cast),
    Spec("copy.default", ALL, self=tensor(), src=lambda d: d.tensor(d.narrower(d.x.shape))),
    Spec("view.default", ALL, self=tensor(), size=_factored),
    Spec("resize_.default", ALL, self=tensor(least=1), size=lambda d: list(d.x.shape[::-1])),
    Spec("permute.default", ALL, self=tensor(), dims=lambda d: d.axes(d.rank)),
    Spec("transpose.int", ALL, self=tensor(), dim0=Draw.axis, dim1=Draw.axis),
    Spec("flip.default", ALL, self=tensor(), dims=Draw.axes),
    Spec(
        "roll.default",
        ALL,
        self=tensor(least_rank=1),
        dims=Draw.axes,
        shifts=lambda d: d.integers(len(d.dims), -9, 9),
    ),
    Spec("squeeze.dim", ALL, self=tensor(), dim=Draw.axis),
    Spec("squeeze.dims", ALL, self=tensor(), dim=Draw.axes),
    Spec("unsqueeze.default", ALL, self=tensor(), dim=lambda d: d.axis(d.rank + 1)),
    Spec(
        "expand.default",
        ALL,
        self=tensor(share=8),
        size=lambda d: [
            *d.integers(d.integer(0, 1), 1, 3),
            *(d.one_of(-1, d.integer(1, 3) if size == 1 else size) for size in d.x.shape),
        ],
    ),
    Spec(
        "repeat.default",
        ALL,
        self=tensor(share=16),
        repeats=lambda d: d.integers(d.rank + d.integer(0, 1), 1, 3),
    ),
    Spec(
        "as_strided.default",
        ALL,
        self=tensor(least=1),
        size=_smaller,
        stride=lambda d: [d.integer(0, math.prod(d.x.shape[i + 1 :])) for i in range(d.rank)],
        storage_offset=lambda d: d.maybe(d.integer(0, d.extent(-1) - [1, *d.drawn["size"]][-1])),
    ),
    Spec(
        "diagonal.default",
        ALL,
        self=tensor(least_rank=2),
        offset=lambda d: d.integer(-2, 2),
        _axes=lambda d: d.axes(2, 2),
        dim1=lambda d: d._axes[0],
        dim2=lambda d: d._axes[1],
    ),
    Spec("tril.default", ALL, self=tensor(least_rank=2), diagonal=lambda d: d.integer(-3, 3)),
    Spec("select.int", ALL, **_AN_AXIS, index=_position),
    Spec(
        "select_scatter.default",
        ALL,
        **_AN_AXIS,
        index=_position,
        src=lambda d: d.tensor(_with_size(d.x.shape, d.dim)),
    ),
    Spec("slice.Tensor", ALL, **_SLICE),
    Spec(
        "slice_scatter.default",
        ALL,
        **_SLICE,
        src=lambda d: d.tensor(
            _with_size(d.x.shape, d.dim, len(range(d.extent(d.dim))[d.start : d.end : d.step]))
        ),
    ),
    Spec(
        "split_with_sizes.default",
        ALL,
        **_AN_AXIS,
        split_sizes=lambda d: _parts(d, d.extent(d.dim)),
    ),
    Spec(
        "cat.default",
        ALL,
        **_SEVERAL,
        dim=Draw.axis,
        tensors=lambda d: [
            d.x,
            *(
                d.tensor(_with_size(d.x.shape, d.dim, d.size(d.extent(d.dim))))
                for _ in range(d.integer(0, 5))
            ),
        ],
    ),
    Spec(
        "stack.default",
        ALL,
        **_SEVERAL,
        dim=lambda d: d.axis(d.rank + 1),
        tensors=lambda d: [d.x] * d.integer(1, 4),
    ),
    Spec("gather.default", ALL, **_AN_AXIS, index=_repeating),
    Spec(
        "index_select.default",
        ALL,
        **_AN_AXIS,
        index=lambda d: indices(
            [d.size(d.extent(d.dim) + 1)], d.extent(d.dim), dtype=d.one_of(torch.int64, torch.int32)
        ),
    ),
    Spec("index.Tensor", ALL, self=tensor(least_rank=1, least=1), indices=_index_list),
    Spec(
        "index_put.default",
        ALL,
        self=tensor(least_rank=1, least=1),
        accumulate=Draw.flag,
        _count=lambda d: d.integer(1, d.extent(0)),
        indices=lambda d: [
            indices([d._count], d.extent(0), negative=d.flag(), distinct=not d.accumulate)
        ],
        values=lambda d: d.tensor(d.narrower([d._count, *d.x.shape[1:]])),
    ),
    Spec("scatter.src", ALL, **_AN_AXIS, index=_distinct, src=_like_index),
    Spec("scatter.value", ALL, **_AN_AXIS, index=_repeating, value=exact_scalar),
    Spec("scatter_add.default", ALL, **_AN_AXIS, index=_repeating, src=_like_index),
    Spec(
        "scatter_reduce.two",
        ALL,
        **_AN_AXIS,
        index=_repeating,
        src=_like_index,
        reduce=lambda d: d.one_of(
            "sum", "prod", "amax", "amin", *(["mean"] if d.dtype in NUMBERS else [])
        ),
        include_self=Draw.flag,
    ),
    Spec(
        "masked_scatter.default",
        ALL,
        self=tensor(),
        mask=lambda d: d.tensor(d.narrower(d.x.shape), dtype=torch.bool),
        source=lambda d: d.tensor([math.prod(d.x.shape)]),
    ),
    Spec("fill.Scalar", ALL, self=tensor(), value=exact_scalar),
    Spec("full_like.default", ALL, self=tensor(), fill_value=exact_scalar),
    Spec("full.default", ALL, size=_any_shape, fill_value=exact_scalar, dtype=_own_dtype),
    Spec("scalar_tensor.default", ALL, s=exact_scalar, dtype=_own_dtype),
    Spec("empty.memory_format", ALL, size=_any_shape, dtype=_own_dtype),
    Spec(
        "empty_strided.default",
        ALL,
        size=_any_shape,
        stride=lambda d: [math.prod(d.drawn["size"][i + 1 :]) for i in range(len(d.drawn["size"]))],
        dtype=_own_dtype,
    ),
    Spec(
        "arange.start_step",
        NUMBERS,
        start=lambda d: d.scalar(-50, 50, exact=True),
        step=lambda d: d.one_of(1, 2, 3, *(0.5, -0.25) * d.dtype.is_floating_point),
        end=lambda d: d.start + d.step * (d.size(24, least=1) - 0.5 * d.dtype.is_floating_point),
        dtype=_own_dtype,
    ),
    Spec("sym_size.int", ALL, self=tensor(least_rank=1), dim=Draw.axis),
]
