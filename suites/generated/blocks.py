"""The pieces that models are made of. Each adds steps to a draft: from a value, to another."""

import math
from collections.abc import Callable
from typing import Any

import torch
from msgspec.structs import replace

from etconform.harness.authoring.tensors import TensorSpec
from etconform.harness.fuzzer.model import GETITEM, Ref
from etconform.suites.generated.draft import Draft
from etconform.suites.generated.graphs import CHAINABLE

Block = Callable[[Draft, Ref], Ref]

WIDTHS = (1, 2, 3, 4, 4, 8, 8, 16, 32)
LAYERS = ("linear", "conv")
_CLAMPS: tuple[tuple[Any, ...], ...] = (
    *[("relu",)] * 3,
    ("relu6",),
    ("hardtanh", 0.0, 6.0),
    ("hardtanh", -1.0, 1.0),
    ("clamp", -0.5, 0.5),
    ("clamp", 0.25, 2.0),
    ("clamp", None, 1.0),
    ("clamp_min", 0.1),
)
_CURVES = "sigmoid tanh gelu silu hardswish hardsigmoid leaky_relu elu abs neg".split()  # noqa: SIM905


def linear(d: Draft, x: Ref) -> Ref:
    width = d.shape(x)[-1]
    out = d.one_of(width, d.one_of(*WIDTHS))
    return d.call("linear", x, d.weight((out, width), x), _bias(d, out, x))


def convolution(d: Draft, x: Ref) -> Ref:
    _, channels, *sides = d.shape(x)
    dims, groups = len(sides), d.one_of(1, 1, 1, channels, 2)
    out = d.one_of(channels, groups * d.one_of(*WIDTHS[:7]) if groups < 3 else 2 * channels)
    size, stride, dilation = d.one_of(1, 1, 3, 3, 2), d.one_of(1, 1, 1, 2), d.one_of(1, 1, 1, 2)
    padding = d.one_of(0, *[dilation * (size // 2)] * 3)
    strides, paddings, dilations = [stride] * dims, [padding] * dims, [dilation] * dims
    if d.chance(0.15):
        weight = d.weight((channels, out // groups, *[size] * dims), x)
        name = f"conv_transpose{dims}d.{'default' if dims == 1 else 'input'}"
        return d.call(name, x, weight, _bias(d, out, x), strides, paddings, [0] * dims, groups)
    weight = d.weight((out, channels // groups, *[size] * dims), x)
    return d.call(f"conv{dims}d", x, weight, _bias(d, out, x), strides, paddings, dilations, groups)


def layer(d: Draft, x: Ref) -> Ref:
    """With what a backend would fuse into it."""
    is_image = d.chance({3: 0.3, 4: 0.85, 5: 0.85}.get(len(d.shape(x)), 0))
    y = convolution(d, x) if is_image else linear(d, x)
    y = batch_norm(d, y) if d.chance(0.25 if is_image else 0.05) else y
    return activation(d, y, in_place=d.chance(0.15)) if d.chance(0.5) else y


def activation(d: Draft, x: Ref, in_place: bool = False) -> Ref:
    name, *bounds = d.one_of(*_CLAMPS) if d.chance(0.65) else (d.one_of(*_CURVES),)
    return d.call(f"{name}_" if in_place else name, x, *bounds)


def batch_norm(d: Draft, x: Ref) -> Ref:
    shape = d.shape(x)[1:2]
    gain, variance = (d.tensor("weight", shape, x, bounds=(0.5, 2.0)) for _ in range(2))
    affine = (gain, d.weight(shape, x)) if d.chance(0.8) else (None, None)
    return d.call("batch_norm", x, *affine, d.weight(shape, x), variance, False, 0.1, 1e-5, False)


def norm(d: Draft, x: Ref) -> Ref:
    last = d.shape(x)[-1:]
    match d.one_of("batch", "layer", "layer", "rms", "group", "softmax"):
        case "batch":
            return batch_norm(d, x)
        case "layer":
            return d.call("layer_norm", x, last, d.weight(last, x), _bias(d, last[0], x))
        case "rms":
            return d.call("rms_norm", x, last, d.weight(last, x), 1e-5)
        case "group":
            return d.call("group_norm", x, d.one_of(1, 2))
    return d.call(d.one_of("softmax.int", "softmax.int", "log_softmax.int"), x, d.one_of(-1, -1, 1))


def resampling(d: Draft, x: Ref) -> Ref:
    size, pad = d.one_of((2, 0), (3, 1))
    window = [size] * 2, [d.one_of(1, 2)] * 2, [pad] * 2
    options: tuple[tuple[Any, ...], ...] = (
        ("max_pool2d", *window),
        ("avg_pool2d", *window),
        ("adaptive_avg_pool2d", [1, 1]),
        ("mean.dim", d.one_of([-1, -2], [2, 3], [-1], [1]), d.chance(0.6)),
        ("upsample_nearest2d.vec", None, [2.0, 2.0]),
        ("upsample_bilinear2d.vec", None, d.chance(0.5), [2.0, 2.0]),
        ("pad", [d.one_of(0, 1, 2) for _ in range(d.one_of(2, 4))]),
        ("pixel_shuffle", 2),
    )
    name, *args = d.one_of(*options)
    return d.call(name, x, *args)


def view(d: Draft, x: Ref) -> Ref:
    """In eager, the result shares its storage with `x`."""
    shape = d.shape(x)
    axis, other = (d.random.randrange(len(shape)) for _ in range(2))
    if d.chance(0.15):
        return d.call(GETITEM, d.call("chunk", x, 2, axis), d.one_of(0, 1))
    options: tuple[tuple[Any, ...], ...] = (
        ("flatten.using_ints", axis),
        ("reshape", [-1, shape[-1]]),
        ("unflatten.int", axis, [2, -1]),
        ("transpose.int", axis, other),
        ("permute", d.random.sample(range(len(shape)), len(shape))),
        ("unsqueeze", axis),
        ("squeeze.dim", axis),
        ("slice.Tensor", axis, d.one_of(0, 1), d.one_of(None, -1)),
        ("select.int", axis, d.one_of(0, -1)),
        ("alias",),
    )
    name, *args = d.one_of(*options)
    return d.call(name, x, *args)


def scaling(d: Draft, x: Ref) -> Ref:
    shape = d.shape(x)
    by_channel = (*shape[1:2], *[1] * (len(shape) - 2))
    other = d.weight(d.one_of(shape[-1:], by_channel, ()), x) if d.chance(0.5) else None
    name = d.one_of("add", "mul", "mul", "sub", *(() if other else ("div",)))
    return d.call(f"{name}.Tensor", x, other or d.one_of(0.125, 0.5, 2, 3.0, -1.0))


def _partner(d: Draft, x: Ref) -> Ref:
    """What `x` is joined with: an earlier value, a branch beside it, or another input."""
    way = d.one_of("earlier", "earlier", "branch", "branch", "input")
    other = d.another(x) if way != "input" else None
    if way == "branch":
        return d.one_of(layer, activation)(d, other or x)
    other = other or d.input_like(x)
    return activation(d, other) if d.chance(0.25) else other


def residual(d: Draft, x: Ref) -> Ref:
    x = activation(d, x) if d.chance(0.3) else x
    name = d.one_of(*["add.Tensor"] * 4, "mul.Tensor", "mul.Tensor", "sub.Tensor", "maximum")
    y = d.call(name, *d.random.sample([x, _partner(d, x)], 2))
    return activation(d, y) if d.chance(0.3) else y


def concatenation(d: Draft, x: Ref) -> Ref:
    x = activation(d, x) if d.chance(0.5) else x
    parts = [x, *(_partner(d, x) for _ in range(d.one_of(1, 1, 1, 2, 5)))]
    d.random.shuffle(parts)
    return d.call(d.one_of(*["cat"] * 5, "stack"), parts, d.one_of(1, 1, -1, 0))


def tied(d: Draft, x: Ref) -> Ref:
    """An earlier layer again, on this value or another, with its weights or equal copies."""
    layers = [s for s in d.steps if s.operator.startswith(LAYERS)]
    step = d.one_of(*layers)
    first, weight, *rest = step.args
    assert isinstance(first, Ref) and isinstance(weight, Ref)
    if d.shape(x) != d.shape(first) or d.chance(0.4):
        x = d.input_like(first)
    if d.chance(0.4):
        weight = d.declare(d.tensors[weight.name])
    if rest and d.chance(0.4):
        has_own = isinstance(rest[0], Ref) and d.chance(0.6)
        rest[0] = d.declare(replace(d.tensors[rest[0].name], seed=d.seed())) if has_own else None  # type: ignore[union-attr]
    return d.call(step.operator, x, weight, *rest, **step.kwargs)


def product(d: Draft, x: Ref) -> Ref:
    """Of two activations, as in attention."""
    keys, values = (d.another(x) or d.input_like(x) for _ in range(2))
    if d.chance(0.3):
        return d.call("scaled_dot_product_attention", x, keys, values, is_causal=d.chance(0.3))
    scores = d.call("matmul", x, d.call("transpose.int", keys, -1, -2))
    if d.chance(0.5):
        return scores
    scores = d.call("mul.Tensor", scores, round(1 / math.sqrt(d.shape(x)[-1]), 3))
    return d.call("matmul", d.call("softmax.int", scores, -1), values)


def embedding(d: Draft, x: Ref) -> Ref:
    """Added to `x`. Its table may be the output layer's weight too."""
    *leading, width = d.shape(x)
    table = d.weight((rows := d.one_of(*WIDTHS[3:]), width), x)
    tokens = d.tensor("input", leading, dtype="int64", bounds=(0.0, rows - 1.0))
    y = d.call("add.Tensor", x, d.call("embedding", table, tokens))
    return d.call("linear", y, table) if d.chance(0.5) else y


def any_operator(d: Draft, x: Ref) -> Ref:
    """One of the `generated` suite's."""
    given = TensorSpec(d.shape(x))
    call = d.one_of(*CHAINABLE).draw(d.draw(), first=given)
    first, *rest = call.operands()
    if first.shape != given.shape or not first.dtype.is_floating_point:
        raise ValueError("the operator is choosy about its first operand")
    if first.values.bounds or first.values.positive or first.values.nonzero:
        x = d.call("clamp", x, *(first.values.bounds or (0.25, None)))
    name, args, kwargs = call.bound(x, *(d.of_spec(spec, x) for spec in rest))
    y = d.call(name, *args, **kwargs)
    y = y if torch.is_tensor(d[y]) else d.call(GETITEM, y, 0)
    return y if d[y].is_floating_point() else d.call("to.dtype", y, d[x].dtype)


def _bias(d: Draft, size: int, like: Ref) -> Ref | None:
    return d.weight((size,), like) if d.chance(0.55) else None


# How often each is chosen.
BLOCKS: dict[Block, int] = {
    layer: 6,
    activation: 1,
    norm: 2,
    resampling: 2,
    view: 2,
    scaling: 1,
    residual: 3,
    concatenation: 3,
    tied: 3,
    product: 1,
    embedding: 1,
    any_operator: 6,
}
