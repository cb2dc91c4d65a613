"""A node and its neighbours, as a fault's condition sees them."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node

from etconform.harness.graph import names
from etconform.harness.graph.names import CONVOLUTIONS, CONVOLUTIONS_UP_TO_2D, PRODUCTS
from etconform.harness.patches.private import pytree

__all__ = ["CONVOLUTIONS", "CONVOLUTIONS_UP_TO_2D", "PRODUCTS", "Op", "note_inputs", "operators"]

# In a graph module's `meta`.
_NESTED = "etconform_nested"
_USER_INPUTS = "etconform_user_inputs"
_WEIGHT_OPERANDS = "etconform_weight_operands"
_WEIGHTS = "etconform_weights"


@dataclass(frozen=True, eq=False)
class _Weights:
    """By the names of their placeholders. A graph's `meta` is copied often, and these never."""

    by_name: Mapping[str, Any]

    def __deepcopy__(self, memo: object) -> "_Weights":
        return self


@dataclass(frozen=True)
class Op:
    """Neighbours are seen through `getitem`, and through quantizing and dequantizing."""

    node: Node

    @property
    def name(self) -> str:
        """The same in every dialect: `softmax` for `_softmax`, `view` for `view_copy`."""
        if self.node.op != "call_function":
            return self.node.op
        return names.plain(names.qualified(self.node.target))

    def is_a(self, *kinds: str) -> bool:
        return self.name in kinds

    def __getitem__(self, argument: str) -> Any:
        """By its name in the operator's schema. A tensor is an `Op`, and an absent one None."""
        for place, formal in enumerate(self._schema.arguments if self._schema else ()):
            if formal.name == argument:
                given = self.node.args[place : place + 1]
                value = given[0] if given else self.node.kwargs.get(argument, formal.default_value)
                return _producer(value) if isinstance(value, Node) else value
        return None

    def gives(self, argument: str) -> bool:
        """Whether the argument is spelled out, and not left to its default."""
        taken = [formal.name for formal in self._schema.arguments] if self._schema else []
        return argument in self.node.kwargs or argument in taken[: len(self.node.args)]

    @property
    def inputs(self) -> list["Op"]:
        found: list[Op] = []
        torch.fx.map_arg((self.node.args, self.node.kwargs), lambda n: found.append(_producer(n)))
        return found

    @property
    def input(self) -> "Op":
        """The first. A node that has none stands for itself."""
        return next(iter(self.inputs), self)

    @property
    def scalars(self) -> list[float]:
        """The Python numbers among its positional arguments."""
        return [value for value in self.node.args if isinstance(value, int | float)]

    @property
    def users(self) -> list["Op"]:
        return list(dict.fromkeys(_users(self.node)))

    def upstream(self, through: Callable[["Op"], object]) -> list["Op"]:
        """Its inputs, and theirs for as long as `through` holds."""
        found, waiting = dict[Op, None](), self.inputs
        while waiting:
            if (op := waiting.pop()) not in found:
                found[op] = None
                waiting += op.inputs if through(op) else []
        return list(found)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of its first result. A dynamic size is the example's, if there is one, and else -1."""
        return () if self._value is None else tuple(map(_example, self._value.shape))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_dynamic(self) -> bool:
        return self._value is not None and not all(type(s) is int for s in self._value.shape)

    @property
    def dtype(self) -> torch.dtype | None:
        return None if self._value is None else self._value.dtype

    @property
    def is_integer(self) -> bool:
        return self.dtype not in (None, torch.bool) and not (
            self.dtype.is_floating_point or self.dtype.is_complex  # type: ignore[union-attr]
        )

    @property
    def channels_last(self) -> bool:
        """By its strides, and so also where a size of 1 makes the layout ambiguous."""
        if self._value is None or self.rank != 4:
            return False
        _, channel, row, column = map(_example, self._value.stride())
        return (
            channel == 1
            and column == self.shape[1]
            and (row, column) != (1, 1)
            and (self.shape[1] > 1 or self.shape[2] * self.shape[3] > 1)
        )

    @property
    def input_scale(self) -> float | None:
        """The step of its first operand, if that is quantized on one fixed grid."""
        source = next(iter(self.node.all_input_nodes), None)
        is_fixed = source and Op(source).is_a("dequantize_per_tensor")
        scale = source.args[1] if source and is_fixed else None
        return scale if isinstance(scale, float) else None

    @property
    def has_quantized_operand(self) -> bool:
        return any(Op(node).name.startswith("dequantize") for node in self.node.all_input_nodes)

    @property
    def has_size_operand(self) -> bool:
        """Whether a dynamic size is among its operands."""
        return any(one.is_a("sym_size") for one in self.inputs)

    @property
    def is_dynamically_quantized(self) -> bool:
        """Whether its first operand is quantized on a grid that is chosen at each call."""
        source = next(iter(self.node.all_input_nodes), None)
        is_quantized = source and Op(source).name.startswith("dequantize")
        scales = source.all_input_nodes[1:] if source and is_quantized else []
        return any(scale.op == "call_function" for scale in scales)

    @property
    def is_weight(self) -> bool:
        """A parameter, a buffer or a constant."""
        if self.node.op != "placeholder":
            return self.node.op == "get_attr"
        graph = self.node.graph
        meta = getattr(graph.owning_module, "meta", {})
        if meta.get(_NESTED):
            return self.node.name in meta.get(_WEIGHT_OPERANDS, ())
        placeholders = graph.find_nodes(op="placeholder")
        weights = len(placeholders) - meta.get(_USER_INPUTS, len(placeholders))
        return bool(placeholders.index(self.node) < weights)

    @property
    def values(self) -> torch.Tensor | None:
        """Those of a weight, as they are stored: a quantized one's are integers. It may be None."""
        weights = getattr(self.node.graph.owning_module, "meta", {}).get(_WEIGHTS)
        return weights.by_name.get(self.node.name) if weights and not self.is_nested else None

    @property
    def twins(self) -> list["Op"]:
        """The other layers of its graph whose `weight` has the same values, in any shape."""
        if not self["weight"] or (values := self["weight"].values) is None:
            return []
        layers = (
            Op(n) for n in self.node.graph.nodes if n.op == "call_function" and n is not self.node
        )
        weights = ((op, op["weight"].values) for op in layers if op["weight"])
        return [op for op, w in weights if w is not None and _are_equal(w, values)]

    @property
    def written(self) -> "Op | None":
        """The tensor that it writes in place, or a part of. No decomposed graph shows that."""
        if not (self._schema and self._schema.is_mutable):
            return None
        whole = self.input
        while whole.is_a("select", "slice", "narrow", "view") or whole.written:
            whole = whole.input
        return whole

    @property
    def is_nested(self) -> bool:
        """Whether it is in a branch of `cond`, or in the body of a loop."""
        return bool(self.node.graph.owning_module.meta.get(_NESTED))  # type: ignore[union-attr]

    @property
    def _schema(self) -> Any:
        return names.schema(self.node.target)

    @property
    def _value(self) -> torch.Tensor | None:
        value = self.node.meta.get("val")
        value = value[0] if isinstance(value, tuple | list) and value else value
        return value if isinstance(value, torch.Tensor) else None


def note_inputs(program: ExportedProgram) -> None:
    """Lets its graph tell a lifted weight from an input, which only the signature knows.

    The user's inputs come last. Their count holds for a decomposed or an unlifted copy too, which
    inherits the note, and may have other names and other constants.
    """
    kinds = [spec.kind for spec in program.graph_signature.input_specs]
    program.graph_module.meta[_USER_INPUTS] = kinds.count(InputKind.USER_INPUT)
    # A partitioner is shown a copy whose weights are fake.
    tensors = {**program.state_dict, **program.constants}
    real = {name: t for name, t in tensors.items() if type(t) in (torch.Tensor, torch.nn.Parameter)}
    by_name = {spec.arg.name: real.get(spec.target) for spec in program.graph_signature.input_specs}
    program.graph_module.meta[_WEIGHTS] = _Weights(by_name)


def operators(top: GraphModule) -> Iterator[Op]:
    """Those of control flow too. A program's graph needs `note_inputs` first."""
    for module in top.modules():
        if isinstance(module, GraphModule):
            module.meta[_NESTED] = module is not top
            for node in module.graph.nodes:
                if node.op == "call_function" and not _is_see_through(node):
                    _note_operands(module, node)
                    yield Op(node)


def _note_operands(module: GraphModule, call: Node) -> None:
    """The bodies of control flow take the call's last arguments."""
    for source in call.all_input_nodes:
        body = operator.attrgetter(source.target)(module) if source.op == "get_attr" else None
        if isinstance(body, GraphModule):
            operands = reversed(pytree.tree_leaves(call.args))
            pairs = zip(reversed(body.graph.find_nodes(op="placeholder")), operands, strict=False)
            body.meta[_WEIGHT_OPERANDS] = {
                inner.name
                for inner, outer in pairs
                if isinstance(outer, Node) and Op(outer).is_weight
            }


def _are_equal(one: torch.Tensor, other: torch.Tensor) -> bool:
    is_alike = (one.dtype, one.numel()) == (other.dtype, other.numel())
    return is_alike and one.flatten().equal(other.flatten())


def _is_see_through(node: Node) -> bool:
    return names.is_quantizing(Op(node).name) or node.target is operator.getitem


def _producer(node: Node) -> Op:
    while _is_see_through(node):
        node = node.all_input_nodes[0]
    return Op(node)


def _users(node: Node) -> Iterator[Op]:
    for user in node.users:
        yield from _users(user) if _is_see_through(user) else [Op(user)]


def _example(size: Any) -> int:
    """Comparing a symbol would add a guard to the program."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return -1 if hint is None else int(hint)
