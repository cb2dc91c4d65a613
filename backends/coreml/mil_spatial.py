"""MIL's convolutions, pools and resizing."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from etconform.backends.coreml.mil_elementwise import per_channel
from etconform.harness.executor import CannotRun

_BATCH_AND_CHANNELS = [(0, 0), (0, 0)]


def _padding(pad_type: str, pad: Any, sizes: Any, spans: Any, strides: Any) -> np.ndarray:
    """A row for each spatial axis: what is added before it, and after."""
    if pad_type == "custom":
        return pad.reshape(len(sizes), 2)
    if pad_type == "valid":
        return np.zeros((len(sizes), 2), int)
    total = np.maximum(0, (-(-sizes // strides) - 1) * strides + spans - sizes)
    before = total - total // 2 if pad_type == "same_lower" else total // 2
    return np.stack([before, total - before], axis=1)


def _taps(kernel: Any, counts: Any, strides: Any, dilations: Any) -> Iterator[tuple[Any, Any]]:
    """The index of each element of a kernel, with that of all the places which it visits."""
    if min(counts) < 1:
        raise ValueError("the kernel is larger than the padded input")
    for tap in itertools.product(*map(range, kernel)):
        starts = np.multiply(tap, dilations)
        yield (..., *tap), (..., *map(slice, starts, starts + (counts - 1) * strides + 1, strides))


def _conv(
    x: np.ndarray,
    weight: np.ndarray,
    strides: np.ndarray,
    pad_type: str,
    dilations: np.ndarray,
    groups: int,
    pad: Any = None,
    bias: Any = None,
) -> np.ndarray:
    sizes, kernel = np.array(x.shape[2:]), np.array(weight.shape[2:])
    spans = (kernel - 1) * dilations + 1
    padding = _padding(pad_type, pad, sizes, spans, strides)
    counts = (sizes + padding.sum(1) - spans) // strides + 1
    x = np.pad(x, [*_BATCH_AND_CHANNELS, *padding])
    filters = weight.reshape(groups, -1, *weight.shape[1:])
    by_group = (len(x), groups, weight.shape[1], math.prod(counts))
    y: Any = sum(
        filters[tap] @ x[places].reshape(by_group)
        for tap, places in _taps(kernel, counts, strides, dilations)
    )
    y = y.reshape(len(x), len(weight), *counts)
    return y if bias is None else y + per_channel(bias, y)


def _conv_transpose(
    x: np.ndarray,
    weight: np.ndarray,
    strides: np.ndarray,
    pad_type: str,
    dilations: np.ndarray,
    groups: int,
    pad: Any = None,
    bias: Any = None,
    output_shape: Any = None,
) -> np.ndarray:
    if pad_type not in ("custom", "valid"):
        raise CannotRun(f"the MIL evaluator has no conv_transpose with {pad_type} padding")
    sizes, kernel = np.array(x.shape[2:]), np.array(weight.shape[2:])
    spans = (kernel - 1) * dilations + 1
    padding = _padding(pad_type, pad, sizes, spans, strides)
    whole = (sizes - 1) * strides + spans
    starts = padding[:, 0]
    ends = whole - padding[:, 1] if output_shape is None else starts + output_shape[2:]
    channels = weight.shape[1] * groups
    y = np.zeros((len(x), channels, *np.maximum(whole, ends)))
    filters = weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2)
    by_group = x.reshape(len(x), groups, len(weight) // groups, math.prod(sizes))
    for tap, places in _taps(kernel, sizes, strides, dilations):
        y[places] += (filters[tap] @ by_group).reshape(len(x), channels, *sizes)
    y = y[(..., *map(slice, starts, ends))]
    return y if bias is None else y + per_channel(bias, y)


def _windows(
    x: np.ndarray,
    geometry: Sequence[Any],
    in_padding: float,
    beyond_padding: float,
) -> np.ndarray:
    """The elements of every pooling window, along a new first axis."""
    kernel, strides, pad_type, pad, ceil_mode = geometry
    sizes = np.array(x.shape[2:])
    padding = _padding(pad_type, pad, sizes, kernel, strides)
    padded = sizes + padding.sum(1)
    counts = (padded - kernel + (strides - 1 if ceil_mode else 0)) // strides + 1
    if ceil_mode:
        # Unlike PyTorch, MIL keeps a window that starts past the input if nothing is padded.
        counts -= ((counts - 1) * strides >= sizes + padding[:, 0]) & (padding.sum(1) > 0)
    overhang = [(0, max(0, n)) for n in (counts - 1) * strides + kernel - padded]
    x = np.pad(x, [*_BATCH_AND_CHANNELS, *padding], constant_values=in_padding)
    x = np.pad(x, [*_BATCH_AND_CHANNELS, *overhang], constant_values=beyond_padding)
    return np.stack([x[places] for _, places in _taps(kernel, counts, strides, 1)])


def _max_pool(
    x: np.ndarray, kernel_sizes: Any, strides: Any, pad_type: str, ceil_mode: bool, pad: Any = None
) -> np.ndarray:
    return _windows(x, (kernel_sizes, strides, pad_type, pad, ceil_mode), -np.inf, -np.inf).max(0)


def _avg_pool(
    x: np.ndarray,
    kernel_sizes: Any,
    strides: Any,
    pad_type: str,
    ceil_mode: bool,
    exclude_padding_from_average: bool,
    pad: Any = None,
) -> np.ndarray:
    geometry = (kernel_sizes, strides, pad_type, pad, ceil_mode)
    counted = _windows(np.ones_like(x[:1, :1]), geometry, not exclude_padding_from_average, 0)
    return _windows(x, geometry, 0, 0).sum(0) / counted.sum(0)


def _scaled(size: int, scale: np.ndarray) -> int:
    # The product is a float32, as it is where the program's shapes are inferred.
    return math.floor(np.float32(size) * np.float32(scale))


def _nearest(x: np.ndarray, axis: int, count: int, scale: Any = None) -> np.ndarray:
    places = np.arange(count) * x.shape[axis] // count
    # MIL does not say whether a fractional scale is used as given, or recomputed from the sizes.
    if scale is not None and (np.floor(np.arange(count) / scale + 1e-3) != places).any():
        raise CannotRun("MIL does not define the samples of this fractional nearest upsampling")
    return x.take(places, axis)


def _upsample_nearest(x: np.ndarray, scale_factor_height: Any, scale_factor_width: Any) -> Any:
    for axis, scale in ((-2, scale_factor_height), (-1, scale_factor_width)):
        x = _nearest(x, axis, _scaled(x.shape[axis], scale), scale)
    return x


def _grid(size: int, count: int, sampling_mode: str) -> np.ndarray:
    index = np.arange(count)
    if sampling_mode == "ALIGN_CORNERS" and count == 1:
        return np.array([(size - 1) / 2])
    return {
        "ALIGN_CORNERS": index * (size - 1) / max(1, count - 1),
        "STRICT_ALIGN_CORNERS": index * (size - 1) / max(1, count - 1),
        "DEFAULT": index * size / count,
        "OFFSET_CORNERS": (index + 0.5) * max(1, size - 1) / count,
        "UNALIGN_CORNERS": (index + 0.5) * size / count - 0.5,
    }[sampling_mode].clip(0, size - 1)


def _resize_bilinear(
    x: np.ndarray, target_size_height: int, target_size_width: int, sampling_mode: str
) -> np.ndarray:
    for count in (target_size_width, target_size_height):
        size = x.shape[-1]
        grid = _grid(size, count, sampling_mode)
        low = grid.astype(int)
        share = grid - low
        x = x[..., low] * (1 - share) + x[..., np.minimum(low + 1, size - 1)] * share
        x = x.swapaxes(-1, -2)
    return x


def _upsample_bilinear(
    x: np.ndarray,
    scale_factor_height: Any,
    scale_factor_width: Any,
    align_corners: bool,
    half_pixel_centers: bool = True,
) -> np.ndarray:
    unaligned = "UNALIGN_CORNERS" if half_pixel_centers else "DEFAULT"
    return _resize_bilinear(
        x,
        _scaled(x.shape[-2], scale_factor_height),
        _scaled(x.shape[-1], scale_factor_width),
        "STRICT_ALIGN_CORNERS" if align_corners else unaligned,
    )


def _pixels(index: np.ndarray, size: int, padding_mode: str) -> np.ndarray:
    """Where each index of the endlessly padded axis lies in the input."""
    if padding_mode == "reflection":
        index = index % max(1, 2 * size - 2)
        return np.minimum(index, 2 * size - 2 - index)
    if padding_mode == "symmetric":
        index = index % (2 * size)
        return np.minimum(index, 2 * size - 1 - index)
    return index.clip(0, size - 1)


def _resample(
    x: np.ndarray,
    coordinates: np.ndarray,
    sampling_mode: str,
    padding_mode: str,
    padding_value: float,
    coordinates_mode: str,
    align_corners: bool,
) -> np.ndarray:
    height, width = x.shape[2:]
    sizes = np.array([width, height])
    if coordinates_mode == "normalized_minus_one_to_one":
        coordinates = (coordinates + 1) / 2
    if coordinates_mode != "unnormalized":
        coordinates = coordinates * (sizes - 1) if align_corners else coordinates * sizes - 0.5
    if padding_mode == "border":
        # The same samples, taken so that a NaN reaches the ones that it does in PyTorch.
        coordinates, padding_mode, padding_value = coordinates.clip(0, sizes - 1), "constant", 0
    batch = np.arange(len(x)).reshape(-1, 1, 1)

    def at(places: np.ndarray) -> np.ndarray:
        columns, rows = np.moveaxis(places.astype(int), -1, 0)
        found = x[
            batch, :, _pixels(rows, height, padding_mode), _pixels(columns, width, padding_mode)
        ]
        inside = ((places >= 0) & (places < sizes)).all(-1, keepdims=True)
        return np.where(inside, found, padding_value) if padding_mode == "constant" else found

    if sampling_mode == "nearest":
        return np.moveaxis(at(np.round(coordinates)), -1, 1)
    corners = [np.floor(coordinates) + step for step in itertools.product((0, 1), repeat=2)]
    y: Any = sum(at(c) * (1 - np.abs(coordinates - c)).prod(-1, keepdims=True) for c in corners)
    return np.moveaxis(y, -1, 1)


def _crop(x: np.ndarray, crop_height: np.ndarray, crop_width: np.ndarray) -> np.ndarray:
    (top, bottom), (left, right) = crop_height, crop_width
    return x[..., top : x.shape[-2] - bottom, left : x.shape[-1] - right]


OPERATIONS: dict[str, Callable[..., Any]] = {
    "avg_pool": _avg_pool,
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "crop": _crop,
    "max_pool": _max_pool,
    "resample": _resample,
    "resize_bilinear": _resize_bilinear,
    "resize_nearest_neighbor": lambda x, target_size_height, target_size_width: _nearest(
        _nearest(x, -2, target_size_height), -1, target_size_width
    ),
    "upsample_bilinear": _upsample_bilinear,
    "upsample_nearest_neighbor": _upsample_nearest,
}
