"""MIL's operations that sum or compare along axes: reductions, products, norms and recurrences."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from etconform.backends.coreml.mil_elementwise import per_channel, sigmoid
from etconform.harness.executor import CannotRun

_ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
}


def _mean(x: np.ndarray, axis: tuple[int, ...], keepdims: bool = True) -> np.ndarray:
    return x.sum(axis, keepdims=keepdims) / np.float64(math.prod(x.shape[a] for a in axis))


def _log_sum_exp(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    peak = x.max(axis, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)
    total = peak + np.log(np.exp(x - peak).sum(axis, keepdims=True))
    return total if keepdims else total.squeeze(axis)


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "reduce_l1_norm": lambda x, **along: np.abs(x).sum(**along),
    "reduce_l2_norm": lambda x, **along: np.sqrt(np.square(x).sum(**along)),
    "reduce_log_sum": lambda x, **along: np.log(x.sum(**along)),
    "reduce_log_sum_exp": _log_sum_exp,
    "reduce_max": np.max,
    "reduce_mean": _mean,
    "reduce_min": np.min,
    "reduce_prod": np.prod,
    "reduce_sum": np.sum,
    "reduce_sum_square": lambda x, **along: np.square(x).sum(**along),
}


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, keep_dims, axes=None: function(
        x, axis=tuple(range(x.ndim) if axes is None else axes), keepdims=bool(keep_dims)
    )


def _cumsum(x: np.ndarray, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
    step = -1 if reverse else 1
    sums = np.moveaxis(x, int(axis), 0)[::step].cumsum(0)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[::step], 0, int(axis))


def _softmax(x: np.ndarray, axis: int) -> np.ndarray:
    powers = np.exp(x - x.max(int(axis), keepdims=True, initial=-np.inf))
    return powers / powers.sum(int(axis), keepdims=True)


def _matmul(x: np.ndarray, y: np.ndarray, transpose_x: bool, transpose_y: bool) -> np.ndarray:
    x = x.swapaxes(-1, -2) if transpose_x and x.ndim > 1 else x
    y = y.swapaxes(-1, -2) if transpose_y and y.ndim > 1 else y
    return x @ y


def _attention(
    query: np.ndarray, key: np.ndarray, value: np.ndarray, attn_mask: np.ndarray | None = None
) -> np.ndarray:
    scores = query @ key.swapaxes(-1, -2) / math.sqrt(query.shape[-1])
    if attn_mask is not None:
        scores = scores + (
            np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask
        )
    return _softmax(scores, -1) @ value


def _standardized(x: np.ndarray, axes: tuple[int, ...], epsilon: float) -> np.ndarray:
    centred = x - _mean(x, axes)
    return centred / np.sqrt(_mean(np.square(centred), axes) + epsilon)


def _scaled_by_channel(x: np.ndarray, gamma: Any, beta: Any) -> np.ndarray:
    x = x if gamma is None else x * per_channel(gamma, x)
    return x if beta is None else x + per_channel(beta, x)


def _batch_norm(
    x: np.ndarray, mean: Any, variance: Any, epsilon: float, gamma: Any = None, beta: Any = None
) -> np.ndarray:
    standardized = (x - per_channel(mean, x)) / np.sqrt(per_channel(variance, x) + epsilon)
    return _scaled_by_channel(standardized, gamma, beta)


def _instance_norm(x: np.ndarray, epsilon: float, gamma: Any = None, beta: Any = None) -> Any:
    return _scaled_by_channel(_standardized(x, tuple(range(2, x.ndim)), epsilon), gamma, beta)


def _layer_norm(
    x: np.ndarray, epsilon: float, axes: Any = None, gamma: Any = None, beta: Any = None
) -> np.ndarray:
    axes = tuple(range(x.ndim) if axes is None else axes % x.ndim)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    x = _standardized(x, axes, epsilon)
    x = x if gamma is None else x * gamma.reshape(shape)
    return x if beta is None else x + beta.reshape(shape)


def _activation(name: str) -> Callable[..., Any]:
    if name.lower() not in _ACTIVATIONS:
        raise CannotRun(f"the MIL evaluator has no recurrent activation {name}")
    return _ACTIVATIONS[name.lower()]


def _recur(
    cell: Callable[..., Any], x: np.ndarray, state: Any, backward: bool, output_sequence: bool
) -> list[np.ndarray]:
    """The outputs, then the last state. The first part of a state is that step's output."""
    order = -1 if backward else 1
    outputs = []
    for step in x[::order]:
        state = cell(step, *state)
        outputs.append(state[0])
    return [np.stack(outputs[::order] if output_sequence else outputs[-1:]), *state]


def _rnn(
    x: np.ndarray,
    initial_h: np.ndarray,
    weight_ih: np.ndarray,
    weight_hh: np.ndarray,
    direction: str,
    output_sequence: bool,
    activation: str,
    bias: Any = 0,
) -> list[np.ndarray]:
    def cell(step: np.ndarray, h: np.ndarray) -> list[np.ndarray]:
        return [_activation(activation)(step @ weight_ih.T + h @ weight_hh.T + bias)]

    return _recur(cell, x, [initial_h], direction == "reverse", output_sequence)


def _lstm(
    x: np.ndarray,
    initial_h: np.ndarray,
    initial_c: np.ndarray,
    weight_ih: np.ndarray,
    weight_hh: np.ndarray,
    direction: str,
    output_sequence: bool,
    recurrent_activation: str,
    cell_activation: str,
    activation: str,
    bias: Any = 0,
    weight_ih_back: Any = None,
    weight_hh_back: Any = None,
    bias_back: Any = 0,
) -> list[np.ndarray]:
    gate = _activation(recurrent_activation)

    def one_way(state: Any, ih: Any, hh: Any, offset: Any, backward: bool) -> list[np.ndarray]:
        def cell(step: np.ndarray, h: np.ndarray, c: np.ndarray) -> list[np.ndarray]:
            i, f, o, z = np.split(step @ ih.T + h @ hh.T + offset, 4, axis=-1)
            c = gate(f) * c + gate(i) * _activation(cell_activation)(z)
            return [gate(o) * _activation(activation)(c), c]

        return _recur(cell, x, state, backward, output_sequence)

    if direction != "bidirectional":
        return one_way([initial_h, initial_c], weight_ih, weight_hh, bias, direction == "reverse")
    ahead, back = np.split(np.stack([initial_h, initial_c]), 2, axis=-1)
    both = zip(
        one_way(ahead, weight_ih, weight_hh, bias, False),
        one_way(back, weight_ih_back, weight_hh_back, bias_back, True),
        strict=True,
    )
    return [np.concatenate(pair, axis=-1) for pair in both]


def _place_of(find: Callable[..., Any]) -> Callable[..., Any]:
    """Every result is cast to its declared type, which is the `output_dtype`."""
    return lambda x, axis, keep_dims, output_dtype=None: find(
        x, int(axis), keepdims=bool(keep_dims)
    )


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: _reduction(function) for name, function in _REDUCTIONS.items()},
    "batch_norm": _batch_norm,
    "cumsum": _cumsum,
    "einsum": lambda values, equation: np.einsum(equation, *values),
    "instance_norm": _instance_norm,
    "l2_norm": lambda x, epsilon: (
        x / np.sqrt(np.square(x).sum((-3, -2, -1), keepdims=True) + epsilon)
    ),
    "layer_norm": _layer_norm,
    "linear": lambda x, weight, bias=0: x @ weight.T + bias,
    "lstm": _lstm,
    "matmul": _matmul,
    "reduce_argmax": _place_of(np.argmax),
    "reduce_argmin": _place_of(np.argmin),
    "rnn": _rnn,
    "scaled_dot_product_attention": _attention,
    "softmax": _softmax,
}
