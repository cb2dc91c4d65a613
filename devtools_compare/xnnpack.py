"""Matches XNNPACK's events to a partition's nodes. They name a kind of kernel, and no node."""

import re
from collections.abc import Sequence

from etconform.harness.graph import names

BACKEND = "XnnpackBackend"
_LAYOUT = "transpose"
# The operators that each kind may stand for, where the two names differ.
_OPERATORS = {
    "convolution": ("convolution",),
    "deconvolution": ("convolution",),
    "fullyconnected": ("linear", "addmm", "mm", "convolution"),
    "dynamicfullyconnected": ("linear", "addmm", "mm"),
    "batchmatrixmultiply": ("bmm", "scaled_dot_product_attention"),
    "maxpooling": ("max_pool2d", "max_pool2d_with_indices"),
    "averagepooling": ("avg_pool2d",),
    "multiply": ("mul", "pow"),
    "subtract": ("sub",),
    "divide": ("div",),
    "negate": ("neg",),
    "ceiling": ("ceil",),
    "square": ("pow", "mul"),
    "squareroot": ("sqrt",),
    "reciprocalsquareroot": ("rsqrt",),
    "sine": ("sin",),
    "cosine": ("cos",),
    "approxgelu": ("gelu",),
    "leakyrelu": ("leaky_relu",),
    "clamp": ("relu", "hardtanh", "clamp"),
    "softmax": ("softmax", "scaled_dot_product_attention"),
    "max": ("amax", "max"),
    "constantpad": ("constant_pad_nd",),
    "resizebilinear": ("upsample_bilinear2d",),
    "resizebilinear2d": ("upsample_bilinear2d",),
    "staticreshape": ("view", "unsqueeze", "squeeze"),
    "copy": ("cat", "clone", "clone_dim_order", "view"),
    _LAYOUT: ("permute",),
}


def is_layout_change(event: str) -> bool:
    return _kind(event) == _LAYOUT


def matched(events: Sequence[str], operators: Sequence[str]) -> list[int | None]:
    """For each event, its operator's place. Both are in order, and either may skip some.

    An event with no operator of its own, such as the quantizing of a layer's input, counts for the
    next that has one. A change of layout that the graph did not ask for counts for none.
    """
    found = _aligned(list(map(_kind, events)), list(map(names.plain, operators)))
    following = next((place for place in reversed(found) if place is not None), None)
    for at in reversed(range(len(events))):
        following = following if found[at] is None else found[at]
        if not is_layout_change(events[at]):
            found[at] = following
    return found


def _kind(event: str) -> str:
    """`Fully Connected (NC, F32) GEMM #1` is a `fullyconnected`."""
    return "".join(re.split(r"[(#]", event)[0].lower().split())


def _aligned(kinds: Sequence[str], operators: Sequence[str]) -> list[int | None]:
    """Their longest common subsequence, in which a layer counts most and a transpose least."""
    worths = [8 if names.is_layer(name) else 1 if name == "permute" else 2 for name in operators]
    best = [[0] * (len(operators) + 1) for _ in range(len(kinds) + 1)]
    for row, kind in reversed(list(enumerate(kinds))):
        ours, below, fitting = best[row], best[row + 1], _OPERATORS.get(kind, (kind,))
        for column in reversed(range(len(operators))):
            paired = below[column + 1] + worths[column] if operators[column] in fitting else 0
            ours[column] = max(paired, below[column], ours[column + 1])
    found: list[int | None] = []
    column = 0
    for row, kind in enumerate(kinds):
        found.append(None)
        while column < len(operators):
            fits = operators[column] in _OPERATORS.get(kind, (kind,))
            if fits and best[row][column] == best[row + 1][column + 1] + worths[column]:
                found[row], column = column, column + 1
                break
            if best[row][column] == best[row + 1][column]:
                break
            column += 1
    return found
