"""Chooses where to cut a graph: at values that a backend must hold anyway."""

import operator
from dataclasses import dataclass

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from etconform.harness.graph import names


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These hold many layers, and cannot be cut.
_RECURRENT = _names("lstm gru rnn_tanh rnn_relu")
# A backend may fold these into what comes before them.
_FUSED = _names(
    "relu relu6 hardtanh clamp clamp_min clamp_max leaky_relu prelu hardswish hardsigmoid gelu "
    "silu sigmoid tanh elu mish batch_norm _native_batch_norm_legit_no_training"
)
_WITH_A_CONSTANT = _names("add mul")
_MOVES = _names(
    "clone contiguous reshape flatten _unsafe_view dropout cat stack pad constant_pad_nd repeat "
    "embedding index index_select max_pool1d max_pool2d to _to_copy"
)


@dataclass(frozen=True)
class Cut:
    """A value to cut at. Its `depth` is the most layers in a row before it.

    A quantized value is a `quantize` node, and leaves and enters a program through `dequantize`.
    """

    node: Node
    depth: int
    dequantize: Node | None = None


def name_of(node: Node) -> str:
    return names.base(node.target)


def is_layer(node: Node) -> bool:
    return names.is_layer(name_of(node))


def is_quantizing(node: Node) -> bool:
    return names.is_quantizing(name_of(node))


def is_coarse(node: Node) -> bool:
    """Whether it rounds a value to integers or to 16 bits."""
    dtype = getattr(node.meta.get("val"), "dtype", None)
    return name_of(node).startswith("quantize_") or dtype in (torch.float16, torch.bfloat16)


def layers_in(node: Node) -> int:
    """Those that a node stands for, in the bodies of control flow too."""
    if node.op == "get_attr":
        body = operator.attrgetter(node.target)(node.graph.owning_module)
        return sum(map(layers_in, body.graph.nodes)) if isinstance(body, GraphModule) else 0
    return 2 if name_of(node) in _RECURRENT else int(is_layer(node))


def choose(module: GraphModule, state: set[Node]) -> list[Cut]:
    """Before and after each layer, where paths fork, and at each quantized tensor.

    The graph has no writes in place. `state` has the buffers that change from call to call.
    """
    # Of each value that depends on the inputs.
    depths: dict[Node, int] = {}
    # Those that arithmetic has touched since the last cut, and those that a layer has.
    rounded, after_layer, cuts = set[Node](), set[Node](), []
    for node in module.graph.nodes:
        sources = [source for source in node.all_input_nodes if source in depths]
        if not (sources or node in state or node.op == "placeholder"):
            continue
        depths[node] = max((depths[source] for source in sources), default=0) + is_layer(node)
        if rounded.intersection(sources) or not (_moves(node) or is_quantizing(node)):
            rounded.add(node)
        if is_layer(node) or after_layer.intersection(sources):
            after_layer.add(node)
        if node not in rounded or not _is_read(node):
            continue
        dequantize = _dequantize_of(node, depths)
        wanted = node in after_layer or len(_readers(node)) > 1 or _feeds_a_layer(node)
        if dequantize or (wanted and _is_held(node, depths)):
            cuts.append(Cut(node, depths[node], dequantize))
            rounded.discard(node)
            after_layer.discard(node)
    return cuts


def _moves(node: Node) -> bool:
    is_view = getattr(node.target, "is_view", False)
    picks = node.op != "call_function" or node.target is operator.getitem
    value = node.meta.get("val")
    no_floats = isinstance(value, torch.SymInt | int) or _is_integral(value)
    return picks or is_view or name_of(node) in _MOVES or (no_floats and not is_quantizing(node))


def _is_integral(value: object) -> bool:
    return isinstance(value, torch.Tensor) and not (value.is_floating_point() or value.is_complex())


def _readers(node: Node) -> list[Node]:
    """Those that use its values, and not just its form."""
    return [user for user in node.users if not name_of(user).startswith(("sym_", "_assert"))]


def _is_read(node: Node) -> bool:
    value = node.meta.get("val")
    sized = isinstance(value, torch.Tensor) and not free_unbacked_symbols(value)
    return sized and any(user.op != "output" for user in _readers(node))


def _dequantize_of(node: Node, varying: dict[Node, int]) -> Node | None:
    """Of a tensor that is quantized on a fixed grid."""
    if not name_of(node).startswith("quantize_"):
        return None
    users = _readers(node)
    fixed = not any(source in varying for source in node.all_input_nodes[1:])
    return users[0] if fixed and all(name_of(u).startswith("dequantize_") for u in users) else None


def _feeds_a_layer(node: Node) -> bool:
    return any(
        is_layer(user) or ((_moves(user) or is_quantizing(user)) and _feeds_a_layer(user))
        for user in _readers(node)
    )


def _is_held(node: Node, varying: dict[Node, int]) -> bool:
    """Whether a float value lies outside every quantized pattern and every usual fusion."""
    if not node.meta["val"].is_floating_point() or is_quantizing(node):
        return False
    if node.target is operator.getitem and is_quantizing(node.args[0]):
        return False
    users = _readers(node)
    if users[1:]:
        return True
    [user] = users
    if name_of(user).startswith("quantize_"):
        return False
    folds = name_of(user) in _WITH_A_CONSTANT and is_layer(node)
    if folds and not any(other in varying for other in user.all_input_nodes if other is not node):
        return False
    return name_of(user) not in _FUSED
