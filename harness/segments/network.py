"""One method as a graph that can be cut, and copies of it whose segments do not touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.result import Segment
from etconform.harness.segments import cuts, origins
from etconform.harness.segments.cuts import Cut
from etconform.harness.stages.export import Exported

aten = torch.ops.aten


@dataclass(frozen=True)
class Severed:
    """A copy in which each cut value is an output, and a new input takes its place.

    Attributes:
        module: Takes the method's flat inputs, then its state, then the cut values.
        ends: The node of each output. The cuts come first.
        segments: What lies between each output and the cuts before it.
        layers: The most layers, one after another, in each of those.
    """

    module: GraphModule
    cuts: Sequence[Cut]
    ends: Sequence[Node]
    segments: Sequence[Segment]
    layers: Sequence[int]


def functional(method: Exported) -> GraphModule:
    """Its graph, with no write in place but the `copy_` that ends a change of state."""
    module = method.program.run_decompositions({}).module(check_guards=False)
    # A value that comes from elsewhere, or from another kernel, may lie otherwise in memory.
    for view in (aten.view.default, aten._unsafe_view.default):
        for node in module.graph.find_nodes(op="call_function", target=view):
            node.target = aten.reshape.default
    module.recompile()
    return module


class Network:
    """`state` has the buffers that a call changes, and `returned` what it gives."""

    def __init__(self, method: Exported) -> None:
        self.module = functional(method)
        graph = self.module.graph
        writes = graph.find_nodes(op="call_function", target=aten.copy_.default)
        self._writes = {write: write.args[1] for write in writes}
        self.state = [w.args[0] for w in writes if w.args[0].op == "get_attr"]
        self.returned: list[Any] = [self._writes.get(n, n) for n in graph.output_node().args[0]]
        for write in writes:
            # An output may be the written tensor itself.
            for user in [user for user in write.users if user.op != "output"]:
                user.replace_input_with(write, write.args[1])
        self.cuts = cuts.choose(self.module, set(self.state))

    def severed(self, chosen: Sequence[Cut]) -> Severed:
        at = {cut.node: cut for cut in chosen}
        graph, copies = torch.fx.Graph(), dict[Node, Node]()
        given = [*self.module.graph.find_nodes(op="placeholder"), *self.state]
        copies.update({node: graph.placeholder(f"input{n}") for n, node in enumerate(given)})
        entries = {cut.node: graph.placeholder(f"cut{n}") for n, cut in enumerate(chosen)}
        outputs: dict[Node, Node] = {}

        def copied(node: Node, operand: Node | None = None) -> Node:
            """Its constants may not have been reached yet."""

            def source(other: Node) -> Node:
                if operand and other is node.args[0]:
                    return operand
                return copies.get(other) or copies.setdefault(other, copied(other))

            return graph.node_copy(node, source)

        for node in self.module.graph.nodes:
            if node in copies or node in self._writes or node.op == "output" or _checks_form(node):
                continue
            copies[node] = copied(node)
            if cut := at.get(node):
                own, entry = copies[node], entries[node]
                outputs[node] = copied(cut.dequantize, own) if cut.dequantize else own
                copies[node] = copied(node, entry) if cut.dequantize else entry
        last = [*self.returned, *self._writes.values()]
        outputs |= {n: copies[n] for n in last if _is_computed(n) and n not in outputs}
        graph.output(tuple(outputs.values()))
        graph.eliminate_dead_code()
        stretches = [_stretch(end, at) for end in outputs]
        segments = [origins.of_segment(nodes) for nodes in stretches]
        layers = list(map(_layers_in_a_row, stretches))
        return Severed(GraphModule(self.module, graph), chosen, list(outputs), segments, layers)


def _checks_form(node: Node) -> bool:
    return node.target is aten._assert_tensor_metadata.default


def _is_computed(node: Any) -> bool:
    is_call = isinstance(node, Node) and node.op == "call_function"
    return is_call and isinstance(node.meta.get("val"), torch.Tensor)


def _stretch(end: Node, at: dict[Node, Cut]) -> list[Node]:
    """In the graph's order."""
    found, waiting = {end}, [end]
    while waiting:
        for source in waiting.pop().all_input_nodes:
            if (
                source not in found
                and source not in at
                and not cuts.name_of(source).startswith("sym_")
            ):
                found.add(source)
                waiting.append(source)
    return sorted(found)


def _layers_in_a_row(stretch: list[Node]) -> int:
    """Layers on constants alone do not count."""
    counts: dict[Node, int] = {}
    inside = set(stretch)
    for node in stretch:
        before = [counts.get(s, 0) for s in node.all_input_nodes if s in counts or s not in inside]
        if before or node.op == "placeholder":
            bodies = sum(cuts.layers_in(s) for s in node.all_input_nodes if s.op == "get_attr")
            counts[node] = (
                max(before, default=0) + cuts.layers_in(node) * (node.op != "get_attr") + bodies
            )
    return max(counts.values(), default=0)
