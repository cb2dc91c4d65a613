"""Reads and writes through tensors of indices, and embeddings."""

import torch
from torch.nn import functional as F

from etconform.harness.authoring.families import cases, pairs, varied
from etconform.harness.authoring.tensors import Shape, Size, between, indices, tensor, weight
from etconform.harness.case import Case
from etconform.harness.tier import Tier
from etconform.suites.axes import IMAGE
from etconform.suites.operators.common import Source, supplied


@varied(tier=Tier.SMOKE)
@cases(shape=[(), (7,), (2, 3, 4)])
@cases(shape={"dynamic": (1, Size("length", 5, 1, 17))})
@cases(index_dtype=[torch.int32])
@cases(padding_idx=[-1])
@cases(table=["input"])
def embedding(
    shape: Shape = (2, 5),
    index_dtype: torch.dtype = torch.int64,
    padding_idx: int | None = None,
    table: Source = "weight",
) -> Case:
    operands = [indices(shape, 11, dtype=index_dtype), *supplied(tensor((11, 7)), table)]
    return Case(lambda ids, table: F.embedding(ids, table, padding_idx), operands)


@varied(tier=Tier.CORE, without=["empty", "bfloat16"])
@cases(mode=["sum", "max"])
@cases(padding_idx=[3])
def embedding_bag(mode: str = "mean", padding_idx: int | None = None) -> Case:
    return Case(
        lambda ids, table: F.embedding_bag(ids, table, mode=mode, padding_idx=padding_idx),
        [indices((3, 4), 11), weight(tensor((11, 7)))],
    )


@cases(include_last_offset=[False, True])
def embedding_bag_offsets(include_last_offset: bool) -> Case:
    """Weighted bags of uneven length, one of them empty."""

    def model(ids: torch.Tensor, scales: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
        return F.embedding_bag(
            ids,
            table,
            torch.tensor([0, 3, 3, 8]),
            mode="sum",
            per_sample_weights=scales,
            include_last_offset=include_last_offset,
        )

    return Case(model, [indices((8,), 11), tensor((8,)), weight(tensor((11, 7)))])


@cases()
def embedding_bag_unfrozen() -> Case:
    """The overload that export gives for a table whose gradient was left on."""

    def model(ids: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
        return torch.ops.aten._embedding_bag(table, ids, torch.tensor([0, 3]))[0]

    return Case(model, [indices((8,), 11), weight(tensor((11, 7)))])


@varied(tier=Tier.CORE)
@cases(dim=[0, -1])
@cases(index_shape=[(), (0,)])
@cases(index_dtype=[torch.int32])
def index_select(
    dim: int = 1, index_shape: Shape = (6,), index_dtype: torch.dtype = torch.int64
) -> Case:
    chosen = indices(index_shape, IMAGE[dim], dtype=index_dtype)
    return Case(lambda x, chosen: x.index_select(dim, chosen), [tensor(IMAGE), chosen])


@cases(tier=Tier.CORE)
@pairs(dims=[(0,), (1, 2), (0, 3)], negative=[True])
@cases(weight=["last"])
@cases(layout=["channels_last"])
def index(dims: tuple[int, ...] = (2,), negative: bool = False) -> Case:
    def model(x: torch.Tensor, *chosen: torch.Tensor) -> torch.Tensor:
        by_dim = dict(zip(dims, chosen, strict=True))
        return x[tuple(by_dim.get(dim, slice(None)) for dim in range(x.dim()))]

    chosen = [indices((2, 3), IMAGE[dim], negative=negative) for dim in dims]
    return Case(model, [tensor(IMAGE), *chosen])


@varied(tier=Tier.CORE, without=["batch"])
@pairs(accumulate=[True], negative=[True], values=[(), (5,)])
@cases(dtype=[torch.int64])
def index_put(accumulate: bool = False, negative: bool = False, values: Shape = (4, 5)) -> Case:
    rows = indices((4,), 7, negative=negative, distinct=not accumulate)
    return Case(
        lambda x, rows, values: x.index_put((rows,), values, accumulate),
        [tensor((7, 5)), rows, tensor(values)],
    )


@cases()
def index_put_mask() -> Case:
    operands = [tensor((7, 5)), tensor((7, 5), torch.bool), tensor(())]
    return Case(lambda x, mask, value: x.index_put((mask,), value), operands)


@cases(op=["index_add", "index_copy"], dim=[0, -1])
def index_update(op: str, dim: int) -> Case:
    source = tensor((3, 5) if dim == 0 else (7, 3))
    operands = [tensor((7, 5)), indices((3,), 5, distinct=True), source]
    return Case(lambda x, chosen, source: getattr(x, op)(dim, chosen, source), operands)


@cases(tier=Tier.CORE)
@cases(dim=[0, -1])
@cases(dtype=[torch.float16, torch.int64])
@cases(layout=["channels_last"])
def gather(dim: int = 1) -> Case:
    operands = [tensor(IMAGE), indices((2, 2, 3, 4), IMAGE[dim])]
    return Case(lambda x, chosen: x.gather(dim, chosen), operands)


@cases(dim=[0, -1], value=["tensor", 0.1])
def scatter(dim: int, value: str | float) -> Case:
    operands = [tensor((7, 9)), indices((2, 3), 7, distinct=True)]
    if value == "tensor":
        return Case(lambda x, at, source: x.scatter(dim, at, source), [*operands, tensor((3, 4))])
    return Case(lambda x, at: x.scatter(dim, at, value), operands)


@cases(dim=[0, -1])
@cases(dim=[0], dtype=[torch.float16])
def scatter_add(dim: int) -> Case:
    operands = [tensor((4, 5)), indices((3, 4), 4), tensor((3, 4))]
    return Case(lambda x, at, source: x.scatter_add(dim, at, source), operands)


@cases(reduce=["sum", "prod", "amax"])
@cases(reduce=["mean", "amin"], include_self=[False])
def scatter_reduce(reduce: str, include_self: bool = True) -> Case:
    return Case(
        lambda x, at, source: x.scatter_reduce(0, at, source, reduce, include_self=include_self),
        [tensor((4, 5)), indices((3, 5), 4), tensor((3, 5))],
    )


@cases(index=[1, -1])
def select_scatter(index: int) -> Case:
    return Case(lambda x, y: x.select_scatter(y, 1, index), [tensor(IMAGE), tensor((2, 4, 5))])


@cases(span=[(1, 3, 1), (-2, 99, 1), (0, 5, 3)])
def slice_scatter(span: tuple[int, int, int]) -> Case:
    return Case(lambda x, y: x.slice_scatter(y, -1, *span), [tensor(IMAGE), tensor((2, 3, 4, 2))])


@cases()
def one_hot() -> Case:
    return Case(lambda ids: F.one_hot(ids, 7), [indices((2, 5), 7)])


@cases(dtype=[torch.int64])
def item() -> Case:
    operands = [tensor((3, 5)), tensor((), values=between(-9, 9, strict=True))]
    return Case(lambda x, number: x + number.item(), operands)
