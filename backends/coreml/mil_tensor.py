"""MIL's operations that make, move or pick elements."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from etconform.harness.executor import CannotRun

_COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "div": np.true_divide,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
    "sub": np.subtract,
}
_PAD_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge"}


def _reshape(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    # A 0 takes the input's size at the same distance from the last axis.
    inherited = ([1] * len(shape) + list(x.shape))[x.ndim :]
    return x.reshape([size or old for size, old in zip(shape, inherited, strict=True)])


def _squeeze(x: np.ndarray, axes: Any = None) -> np.ndarray:
    return x.squeeze(None if axes is None else tuple(a for a in axes if x.shape[a] == 1))


def _slices(
    begin: Any, end: Any, stride: Any, begin_mask: Any, end_mask: Any, squeeze_mask: Any
) -> tuple[Any, ...]:
    def given(values: Any, axis: int) -> bool:
        return values is not None and values[axis]

    index = []
    for axis in range(len(begin)):
        start = None if given(begin_mask, axis) else begin[axis]
        stop = None if given(end_mask, axis) else end[axis]
        whole = slice(start, stop, None if stride is None else stride[axis])
        index.append((start or 0) if given(squeeze_mask, axis) else whole)
    return tuple(index)


def _slice_by_index(
    x: np.ndarray,
    begin: Any,
    end: Any,
    stride: Any = None,
    begin_mask: Any = None,
    end_mask: Any = None,
    squeeze_mask: Any = None,
) -> np.ndarray:
    return x[_slices(begin, end, stride, begin_mask, end_mask, squeeze_mask)]


def _slice_update(
    x: np.ndarray,
    update: np.ndarray,
    begin: Any,
    end: Any,
    stride: Any = None,
    begin_mask: Any = None,
    end_mask: Any = None,
    squeeze_mask: Any = None,
) -> np.ndarray:
    x = x.copy()
    x[_slices(begin, end, stride, begin_mask, end_mask, squeeze_mask)] = update
    return x


def _slice_by_size(x: np.ndarray, begin: np.ndarray, size: np.ndarray) -> np.ndarray:
    begin = np.where(begin < 0, begin + x.shape, begin)
    return x[tuple(map(slice, begin, np.where(size == -1, x.shape, begin + size)))]


def _split(x: np.ndarray, axis: int, num_splits: Any = None, split_sizes: Any = None) -> Any:
    if split_sizes is None:
        return np.split(x, int(num_splits), int(axis))
    if split_sizes.sum() != x.shape[axis]:
        raise ValueError(f"sizes {split_sizes} do not add up to {x.shape[axis]}")
    return np.split(x, split_sizes.cumsum()[:-1], int(axis))


def _concat(values: Sequence[np.ndarray], axis: int, interleave: bool) -> np.ndarray:
    joined = np.concatenate([np.atleast_1d(value) for value in values], int(axis))
    if interleave:
        return np.stack(values, axis % joined.ndim + 1).reshape(joined.shape)
    return joined


def _pad(x: np.ndarray, pad: np.ndarray, mode: str, constant_val: float) -> np.ndarray:
    widths = [(0, 0)] * (x.ndim - len(pad) // 2) + pad.reshape(-1, 2).tolist()
    if mode == "constant":
        return np.pad(x, widths, constant_values=constant_val)
    return np.pad(x, widths, _PAD_MODES[mode])


def _band_part(x: np.ndarray, lower: int, upper: int) -> np.ndarray:
    m, n = np.indices(x.shape[-2:])
    return np.where(((lower < 0) | (m - n <= lower)) & ((upper < 0) | (n - m <= upper)), x, 0)


def _one_hot(
    indices: np.ndarray, one_hot_vector_size: int, axis: int, on_value: Any, off_value: Any
) -> np.ndarray:
    hot = indices[..., None] == np.arange(one_hot_vector_size)
    return np.moveaxis(np.where(hot, on_value, off_value), -1, int(axis))


def _argsort(x: np.ndarray, axis: int, ascending: bool) -> np.ndarray:
    """NaN is the largest, and equal elements keep their order."""
    if ascending:
        return x.argsort(int(axis), kind="stable")
    return x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(int(axis), kind="stable"), axis)


def _topk(
    x: np.ndarray,
    k: int,
    axis: int,
    ascending: bool,
    sort: bool = True,
    return_indices: bool = True,
    output_indices_dtype: str = "int32",
) -> list[np.ndarray]:
    indices = _argsort(x, axis, ascending).take(np.arange(k), axis)
    return [np.take_along_axis(x, indices, int(axis)), indices][: 2 if return_indices else 1]


def _along(indices: np.ndarray, axis: int) -> tuple[np.ndarray, ...]:
    """Each element's own position, but for `axis`, where it is its value."""
    index = list(np.indices(indices.shape, sparse=True))
    index[axis] = indices
    return tuple(index)


def _unbatched(batch_dims: int) -> None:
    if batch_dims:
        raise CannotRun("the MIL evaluator has no gather with batch_dims")


def _gather(
    x: np.ndarray, indices: Any, axis: int, batch_dims: int = 0, validate_indices: bool = False
) -> np.ndarray:
    _unbatched(batch_dims)
    return x.take(indices, axis)


def _gather_nd(
    x: np.ndarray, indices: np.ndarray, batch_dims: int = 0, validate_indices: bool = False
) -> np.ndarray:
    _unbatched(batch_dims)
    return x[tuple(np.moveaxis(indices, -1, 0))]


def _scattered(data: np.ndarray, index: Any, updates: np.ndarray, mode: str) -> np.ndarray:
    # numpy would broadcast the updates, which MIL does not.
    if data[index].shape != updates.shape:
        raise ValueError(f"updates of shape {updates.shape} for {data[index].shape} places")
    data = data.copy()
    if mode == "update":
        data[index] = updates
    else:
        _COMBINE[mode].at(data, index, updates)
    return data


def _sliding_windows(x: np.ndarray, axis: int, size: int, stride: int) -> np.ndarray:
    return x.take(np.arange(0, x.shape[axis] - size + 1, stride)[:, None] + np.arange(size), axis)


def _from_depth(x: np.ndarray, block: int, channels_first: bool) -> np.ndarray:
    n, depth, h, w = x.shape
    c = depth // block**2
    if channels_first:
        x = x.reshape(n, c, block, block, h, w).transpose(0, 1, 4, 2, 5, 3)
    else:
        x = x.reshape(n, block, block, c, h, w).transpose(0, 3, 4, 1, 5, 2)
    return x.reshape(n, c, h * block, w * block)


def _to_depth(x: np.ndarray, block: int, channels_first: bool) -> np.ndarray:
    n, c, h, w = x.shape
    x = x.reshape(n, c, h // block, block, w // block, block)
    x = x.transpose((0, 1, 3, 5, 2, 4) if channels_first else (0, 3, 5, 1, 2, 4))
    return x.reshape(n, c * block**2, h // block, w // block)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "argsort": _argsort,
    "band_part": _band_part,
    "concat": _concat,
    "depth_to_space": lambda x, block_size: _from_depth(x, block_size, False),
    "expand_dims": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "fill": lambda shape, value: np.full(shape, value),
    "fill_like": lambda ref_tensor, value: np.full(ref_tensor.shape, value),
    "gather": _gather,
    "gather_along_axis": lambda x, indices, axis, validate_indices=False: x[_along(indices, axis)],
    "gather_nd": _gather_nd,
    "identity": lambda x: x,
    "non_zero": lambda x: np.argwhere(x),
    "one_hot": _one_hot,
    "pad": _pad,
    "pixel_shuffle": lambda x, upscale_factor: _from_depth(x, upscale_factor, True),
    "pixel_unshuffle": lambda x, downscale_factor: _to_depth(x, downscale_factor, True),
    "range_1d": lambda start, end, step: np.arange(start, end, step),
    "reshape": _reshape,
    "reverse": lambda x, axes=None: np.flip(x, None if axes is None else tuple(axes)),
    "scatter": lambda data, indices, updates, axis, mode, validate_indices=False: _scattered(
        data, (slice(None),) * (axis % data.ndim) + (indices,), updates, mode
    ),
    "scatter_along_axis": lambda data, indices, updates, axis, mode, validate_indices=False: (
        _scattered(data, _along(indices, axis), updates, mode)
    ),
    "scatter_nd": lambda data, indices, updates, mode, validate_indices=False: _scattered(
        data, tuple(np.moveaxis(indices, -1, 0)), updates, mode
    ),
    "shape": lambda x: np.array(x.shape),
    "slice_by_index": _slice_by_index,
    "slice_by_size": _slice_by_size,
    "slice_update": _slice_update,
    "sliding_windows": _sliding_windows,
    "space_to_depth": lambda x, block_size: _to_depth(x, block_size, False),
    "split": _split,
    "squeeze": _squeeze,
    "stack": lambda values, axis: np.stack(values, int(axis)),
    "tile": lambda x, reps: np.tile(x, reps),
    "topk": _topk,
    "transpose": lambda x, perm: x.transpose(perm),
}
