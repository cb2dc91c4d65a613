"""Counts a node's arithmetic: two for a layer's multiply-add, and else one for each element."""

import math
from typing import Any

import torch
from torch.fx import Node

from etconform.harness.graph import names
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import pytree

# The runtime makes these with no kernel.
_FREE = ("view", "alias", "detach", "sym_size", "alloc")
# They read no more than they give.
_PICKING = ("embedding", "index", "gather", "slice", "select", "narrow", "split", "as_strided")
_ATTENTION = ("scaled_dot_product_attention", "custom_sdpa", "sdpa_with_kv_cache")


def of(node: Node) -> int:
    """At the sizes of the example."""
    op, given = Op(node), shapes(node)
    operands = [shape for source in _sources(node) for shape in shapes(source)]
    if op.name in _FREE or not given:
        return 0
    elements = sum(map(math.prod, given))
    if op.name.startswith(_PICKING) and op.name != "index_put":
        return elements
    if operands[1:] and (products := _products(op, given[0], operands)):
        return 2 * products
    if "pool" in op.name and (kernel := op["kernel_size"]):
        sides = list(kernel) if isinstance(kernel, list | tuple) else [kernel]
        if all(isinstance(side, int) for side in sides):
            return math.prod(given[0]) * math.prod(sides)
    return max([elements, *map(math.prod, operands)])


def shapes(node: Node) -> list[list[int]]:
    """Of each tensor that it gives."""
    values = filter(torch.is_tensor, pytree.tree_leaves(node.meta.get("val")))
    return [list(map(example, value.shape)) for value in values]


def example(size: Any) -> int:
    """A size that depends on values has no example, and counts as 1."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return 1 if hint is None else int(hint)


def _sources(node: Node) -> list[Node]:
    """With repeats, as in `x @ x`."""
    return [leaf for leaf in pytree.tree_leaves(node.args) if isinstance(leaf, Node)]


def _products(op: Op, result: list[int], operands: list[list[int]]) -> int:
    first, second = operands[1:3] if op.is_a("addmm", "baddbmm") else operands[:2]
    if op.is_a(*names.CONVOLUTIONS):
        is_transposed = op["transposed"] or "transpose" in op.name
        return math.prod(first if is_transposed else result) * math.prod(second[1:])
    if op.is_a(*_ATTENTION):
        # ExecuTorch's own have the sequence before the heads.
        return 2 * math.prod(first) * second[-2 if op.is_a(_ATTENTION[0]) else 1]
    return math.prod(result) * math.prod(first[-1:]) if names.is_layer(op.name) else 0
