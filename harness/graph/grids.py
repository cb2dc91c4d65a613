"""Dynamic quantization as a backend really does it, where the graph has one scale for a tensor.

The graph that is lowered stays as it is. Its nodes are marked, and the reference obeys the marks.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from etconform.harness.graph import names
from etconform.harness.graph.op import Op

# In `meta["custom"]`: the key of a `choose_qparams`, and what shares a scale in a layer's input.
_KEY, _DIMS = "etconform_grid", "etconform_grid_dims"
_CHOOSE = "quantized_decomposed::choose_qparams.tensor"
_INT8 = (-128, 127)

Function = Callable[..., Any]


def mark(method: str, graph: Graph, dims_of: Callable[[Op], Sequence[int]] | None) -> None:
    """`dims_of` is a flow's `dynamic_grid`."""
    for number, node in enumerate(filter(_chooses, graph.nodes)):
        _set(node, _KEY, None)
        if dims_of and tuple(node.args[1:3]) == _INT8 and (layers := _layers(node)):
            _set(node, _KEY, f"{method} {number}")
            for layer in layers:
                _set(layer, _DIMS, tuple(dims_of(Op(layer))))


def unmark(graph: Graph, undelegated: Iterable[Node] | None) -> bool:
    """A portable kernel does as the graph says. Gives whether that changes the reference.

    `undelegated` are nodes of the lowered graph. With None, any may have been left out.
    """
    left = {None} if undelegated is None else {_key(n) for n in undelegated if _chooses(n)}
    marked = (node for node in graph.nodes if _key(node) is not None)
    nodes = [node for node in marked if None in left or _key(node) in left]
    for node in nodes:
        _set(node, _KEY, None)
    return bool(nodes)


def replacements(graph: Graph) -> dict[Node, Function]:
    """What the reference calls in the place of some nodes: each layer quantizes its own input."""
    found: dict[Node, Function] = {}
    has_writes = any(Op(node).written for node in graph.nodes)
    for node in graph.nodes:
        layers = _layers(node) if _key(node) is not None else []
        if layers and all(_DIMS in layer.meta.get("custom", {}) for layer in layers):
            found |= dict.fromkeys(_steps(node), _copied if has_writes else _unchanged)
            found |= {layer: _quantizing(layer) for layer in layers}
    return found


def applied(module: Any) -> Any:
    """A graph that obeys its marks, and shares the module's state."""
    if not (isinstance(module, GraphModule) and replacements(module.graph)):
        return module
    graph = copy.deepcopy(module.graph)
    for node, function in replacements(graph).items():
        node.target = function
    return GraphModule(module, graph)


def _set(node: Node, key: str, value: object) -> None:
    node.meta["custom"] = {**node.meta.get("custom", {}), key: value}


def _chooses(node: Node) -> bool:
    return node.op == "call_function" and names.operator_name(node.target).startswith(_CHOOSE)


def _key(node: Node) -> str | None:
    return node.meta.get("custom", {}).get(_KEY) if _chooses(node) else None


def _steps(choice: Node) -> list[Node]:
    """The `quantize` and `dequantize` nodes that take its scale."""
    users = dict.fromkeys(user for parameter in choice.users for user in parameter.users)
    return [user for user in users if names.is_quantizing(names.base(user.target))]


def _layers(choice: Node) -> list[Node]:
    """Those whose input it quantizes. None of them, if anything else reads those values."""
    steps = _steps(choice)
    users = dict.fromkeys(user for step in steps for user in step.users if user not in steps)
    readers = [
        user for user in users if not names.base(user.target).startswith(("sym_", "_assert"))
    ]

    def takes_it_first(node: Node) -> bool:
        taken = [argument in steps for argument in node.args if isinstance(argument, Node)]
        return names.is_layer(names.base(node.target)) and taken[0] and sum(taken) == 1

    return readers if all(map(takes_it_first, readers)) else []


def _unchanged(values: Tensor, *_: Any, **__: Any) -> Tensor:
    return values


def _copied(values: Tensor, *_: Any, **__: Any) -> Tensor:
    """A later write to a tensor does not reach what was quantized of it."""
    return values.clone()


def _quantizing(layer: Node) -> Function:
    target: Any = layer.target
    dims, dtype = layer.meta["custom"][_DIMS], Op(layer).dtype

    def quantized_layer(values: Tensor, *args: Any, **kwargs: Any) -> Any:
        return target(rounded(values, dims, dtype or values.dtype), *args, **kwargs)

    return quantized_layer


def rounded(values: Tensor, dims: Sequence[int], dtype: torch.dtype) -> Tensor:
    """PyTorch's operators want a scale for each row, so rows that share one repeat it."""
    ops, last = torch.ops.quantized_decomposed, tuple(range(-len(dims), 0))
    moved = values.movedim(tuple(dims), last)
    chosen = ops.choose_qparams_per_token_asymmetric(moved.flatten(-len(dims)), torch.int8)
    shape = (*moved.shape[: -len(dims)], *[1] * len(dims))
    grid = (*(one.view(shape).expand(*moved.shape[:-1], 1) for one in chosen), *_INT8, torch.int8)
    integers = ops.quantize_per_token(moved, *grid)
    return ops.dequantize_per_token(integers, *grid, dtype).movedim(last, tuple(dims))
