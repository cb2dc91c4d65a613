"""A model as a row of operators, and copies of it that return the values in between."""

import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch.fx import GraphModule, Node

from etconform.harness.graph import origins
from etconform.harness.stages.build import InputSet
from etconform.harness.stages.export import Exported, export_module
from etconform.harness.stages.quantize import shapes_by_tensor

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Operator:
    """One call in the user's model. `key` is the same on every flow."""

    key: str
    name: str
    module: str
    source: str
    layer: str


@dataclass(frozen=True)
class Value:
    """An operator's result. In a quantized graph it is seen after `quantize` and `dequantize`."""

    node: Node
    quantize: Node | None = None
    dequantize: Node | None = None


def key_of(node: Node) -> str | None:
    plumbing = getattr(node.target, "namespace", "") in ("quantized_decomposed", "torchao")
    return (
        None
        if plumbing or node.op != "call_function"
        else node.meta.get("custom", {}).get(origins.TAG)
    )


def tag(method: Exported) -> list[Operator]:
    """Marks each node with the operator that it belongs to."""
    operators = []
    for node in method.program.graph.nodes:
        if node.op != "call_function":
            continue
        key = key_of(node.args[0]) if node.target is operator.getitem else node.name
        _mark(node, key)
        if key == node.name:
            kinds = origins.name, origins.module, origins.source, origins.layer
            operators.append(Operator(key, *(kind(node) for kind in kinds)))
    return operators


def tag_like(method: Exported, operators: Sequence[Operator]) -> None:
    """Marks a graph that was traced anew from the module, by each node's name and module."""
    if any(map(key_of, method.program.graph.nodes)):
        return
    left = list(operators)
    for node in method.program.graph.nodes:
        if node.op != "call_function":
            continue
        if node.target is operator.getitem:
            _mark(node, key_of(node.args[0]))
        elif twins := [
            o for o in left if (o.name, o.module) == (origins.name(node), origins.module(node))
        ]:
            left.remove(twins[0])
            _mark(node, twins[0].key)


def _mark(node: Node, key: str | None) -> None:
    node.meta["custom"] = {**node.meta.get("custom", {}), origins.TAG: key}


class Graph:
    """A tagged method, with no writes in place, so that each value can be returned."""

    def __init__(self, method: Exported) -> None:
        self.method = method
        self.module = method.functional()
        members: dict[str, list[Node]] = {}
        for node in self.module.graph.nodes:
            if (key := key_of(node)) and not node.is_impure():
                members[key] = [*members.pop(key, []), node]
        # The results of each operator that gives a tensor, in the order in which they are made.
        self.values = {key: found for key, nodes in members.items() if (found := _values(nodes))}
        self.returned = [
            n for n in self.module.graph.output_node().all_input_nodes if _is_tensor(n)
        ]

    def inputs_of(self, key: str) -> set[str]:
        """The operators whose results it reads."""
        found, waiting = set(), [value.node for value in self.values[key]]
        while waiting:
            for source in waiting.pop().all_input_nodes:
                if (owner := key_of(source)) != key and owner in self.values:
                    found.add(owner)
                else:
                    waiting.append(source)
        return found

    def leading_to(self, key: str) -> set[str | None]:
        return set(map(key_of, _with_sources(value.node for value in self.values[key])))

    @property
    def has_state(self) -> bool:
        writes = self.module.graph.find_nodes(
            op="call_function", target=torch.ops.aten.copy_.default
        )
        return any(node.args[0].op == "get_attr" for node in writes)

    def by_operator(self, keys: Sequence[str], returned: Sequence[_Item]) -> dict[str, list[_Item]]:
        """Sorts out what `returning(keys)` gave."""
        items = iter(returned)
        return {key: [next(items) for _ in self.values[key]] for key in keys}

    def visible(self) -> list[str]:
        """Not a layer that is quantized with its activation: returning it would undo that."""

        def hidden(value: Value) -> bool:
            after = [
                v for user in value.node.users for v in self.values.get(key_of(user) or "", ())
            ]
            return (
                not value.quantize and len(value.node.users) == 1 and any(v.quantize for v in after)
            )

        return [key for key, values in self.values.items() if not any(map(hidden, values))]

    def live_after(self, last: str) -> list[str]:
        """The operators up to `last` whose results are still needed."""
        keys = list(self.values)
        done = keys[: keys.index(last) + 1]
        needed = {source for key in keys[len(done) :] for source in self.inputs_of(key)}
        read = {source for key in done for source in self.inputs_of(key)}
        given_out = {key_of(node) for node in self.returned}
        return [key for key in done if key in needed | given_out or key not in read]

    def returning(self, keys: Sequence[str], *, and_outputs: bool = False) -> GraphModule:
        """Returns these operators' values, then perhaps the model's own, from flat inputs."""
        wanted = [value for key in keys for value in self.values[key]]
        last = self.returned if and_outputs else []
        ends = [*(value.dequantize or value.node for value in wanted), *last]
        graph, copies = torch.fx.Graph(), dict[Node, Node]()
        kept = _with_sources(ends)
        for node in self.module.graph.nodes:
            # Checks and writes to state stay, if what they read does.
            effect = node.op == "call_function" and node.is_impure()
            if effect and all(n in kept or n.op != "call_function" for n in node.all_input_nodes):
                kept |= _with_sources([node])
        for node in self.module.graph.nodes:
            if node in kept or node.op == "placeholder":
                copies[node] = graph.node_copy(node, copies.__getitem__)
        # A backend takes a `dequantize` into the partition of its one user.
        seen = [
            graph.node_copy(v.dequantize, copies.__getitem__) if v.dequantize else copies[v.node]
            for v in wanted
        ]
        graph.output((*seen, *(copies[node] for node in last)))
        graph.eliminate_dead_code()
        return GraphModule(self.module, graph)

    def exported(self, module: GraphModule) -> Exported:
        example = flat(self.method.example)
        return export_module(module, example, shapes_by_tensor(self.method))


def flat(call: InputSet) -> InputSet:
    return replace(call, args=tuple(call.leaves()), kwargs={}, method="forward", carried=())


def _values(members: Collection[Node]) -> list[Value]:
    tensors = list(filter(_is_tensor, members))
    used = [node for node in tensors if any(user not in members for user in node.users)]
    return [_value(node) for node in used or tensors[-1:]]


def _value(node: Node) -> Value:
    for user in node.users if len(node.users) == 1 else ():
        if ".quantize_" in str(user.target):
            for after in user.users:
                if ".dequantize_" in str(after.target):
                    return Value(node, user, after)
    return Value(node)


def _with_sources(nodes: Iterable[Node]) -> set[Node]:
    found, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.all_input_nodes
    return found


def _is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor)
