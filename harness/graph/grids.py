"""Dynamic quantization as a backend really does it, where the graph has one scale for a tensor.

The graph that is lowered stays as it is. Its nodes are marked, and the reference obeys the marks.
"""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from etconform.harness.graph import names
from etconform.harness.graph.op import Op

# In the `meta["custom"]` of a `choose_qparams`: its number, and how many dimensions share a scale.
_MARK = "etconform_grid"
_CHOOSE = "quantized_decomposed::choose_qparams.tensor"
_INT8 = (-128, 127)

Function = Callable[..., Any]


def mark(graph: Graph, dims_of: Callable[[Op], int] | None) -> None:
    """`dims_of` is a flow's `dynamic_grid`."""
    for number, node in enumerate(filter(_chooses, graph.nodes)):
        layers = [user for step in _steps(node) for user in step.users if _is_layer(user)]
        grid = None
        if dims_of and layers and tuple(node.args[1:3]) == _INT8:
            grid = number, max(dims_of(Op(layer)) for layer in layers)
        node.meta["custom"] = {**node.meta.get("custom", {}), _MARK: grid}


def unmark(graph: Graph, undelegated: Iterable[Node] | None) -> bool:
    """A portable kernel does as the graph says. Gives whether that changes the reference.

    `undelegated` are nodes of the lowered graph. With None, any may have been left out.
    """
    left = {None} if undelegated is None else {_grid(n) for n in undelegated if _chooses(n)}
    nodes = [n for n in graph.nodes if _grid(n) and (None in left or _grid(n) in left)]
    for node in nodes:
        node.meta["custom"] = {**node.meta["custom"], _MARK: None}
    return bool(nodes)


def replacements(graph: Graph) -> dict[Node, Function]:
    """What the reference calls in the place of each node of a marked quantization."""
    found: dict[Node, Function] = {}
    for node in graph.nodes:
        if grid := _grid(node):
            found[node] = functools.partial(_choose, grid[1])
            for step in _steps(node):
                found[step] = _dequantize if _name(step).startswith("de") else _quantize
    return found


def applied(module: Any) -> Any:
    """A graph that obeys its marks, and shares the module's state."""
    if not (isinstance(module, GraphModule) and replacements(module.graph)):
        return module
    graph = copy.deepcopy(module.graph)
    for node, function in replacements(graph).items():
        if isinstance(function, functools.partial):
            node.args, function = (*function.args, *node.args), function.func
        node.target = function
    return GraphModule(module, graph)


def _name(node: Node) -> str:
    return names.base(node.target)


def _chooses(node: Node) -> bool:
    return node.op == "call_function" and names.operator_name(node.target).startswith(_CHOOSE)


def _grid(node: Node) -> tuple[int, int] | None:
    return node.meta.get("custom", {}).get(_MARK) if _chooses(node) else None


def _is_layer(node: Node) -> bool:
    return names.is_layer(_name(node))


def _steps(choice: Node) -> Iterator[Node]:
    """The nodes that take its scale and its zero point."""
    users = (user for parameter in choice.users for user in parameter.users)
    yield from (user for user in dict.fromkeys(users) if names.is_quantizing(_name(user)))


def _choose(dims: int, values: Tensor, *_: Any) -> tuple[Tensor, ...]:
    """PyTorch's operators want a scale for each row, so rows that share one repeat it."""
    choose = torch.ops.quantized_decomposed.choose_qparams_per_token_asymmetric
    dims = min(dims, values.dim())
    shape = (*values.shape[:-dims], *[1] * dims)
    chosen = choose(values.flatten(-dims), torch.int8)
    return tuple(one.view(shape).expand(*values.shape[:-1], 1) for one in chosen)


def _quantize(*arguments: Any) -> Any:
    return torch.ops.quantized_decomposed.quantize_per_token(*arguments)


def _dequantize(*arguments: Any, out_dtype: torch.dtype | None = None) -> Any:
    dequantize = torch.ops.quantized_decomposed.dequantize_per_token
    return dequantize(*arguments, out_dtype or torch.float32)
