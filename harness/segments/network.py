"""One method as a graph that can be cut, and copies of its pieces whose segments do not touch."""

import math
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.explore.cost import Cost
from etconform.harness.graph import cuts, origins
from etconform.harness.graph.cuts import Cut
from etconform.harness.prepared import CutValue
from etconform.harness.stages.export import Exported
from etconform.harness.stats import Segment

aten = torch.ops.aten

# A piece is called once for each of its levels, so this bound keeps the cost in line with depth.
_MOST_LEVELS = 24
# Once a reference takes so many seconds, calls cost more than lowering further pieces does.
_SLOW, _MOST_LEVELS_IF_SLOW = 2.0, 6


@dataclass(frozen=True)
class Severed:
    """A copy of some segments, in which each cut value is an output, and an input takes its place.

    `takes` has the node of each input, and `gives` that of each output.
    """

    module: GraphModule
    takes: Sequence[Node]
    gives: Mapping[Node, CutValue]


def name_of_value(node: Node) -> str:
    """A buffer has one name in every method."""
    return f"self.{node.target}" if node.op == "get_attr" else node.name


class Network:
    """
    Attributes:
        state: The buffers that a call changes, each with the value that it leaves there.
        returned: The inputs that a call changes, and then its outputs.
    """

    def __init__(self, method: Exported) -> None:
        self.module = method.functional()
        self._most_levels = _MOST_LEVELS_IF_SLOW if Cost(method).at({}) > _SLOW else _MOST_LEVELS
        graph = self.module.graph
        self.inputs = graph.find_nodes(op="placeholder")
        writes = graph.find_nodes(op="call_function", target=aten.copy_.default)
        written = dict(write.args[:2] for write in writes)
        self.state = {node: value for node, value in written.items() if node.op == "get_attr"}
        # An output may be the written tensor itself.
        outputs = [n.args[1] if n in writes else n for n in graph.output_node().args[0]]
        self.returned: list[Any] = [written[n] for n in self.inputs if n in written] + outputs
        for write in writes:
            for user in [user for user in write.users if user.op != "output"]:
                user.replace_input_with(write, write.args[1])
        self.cuts = cuts.choose(self.module, set(self.state))

    def severed(self, chosen: Sequence[Cut]) -> list[Severed]:
        """In order: each piece takes only what it gives itself, or an earlier one gave."""
        at, values = {cut.node: cut for cut in chosen}, dict[Node, CutValue]()
        last = filter(_is_computed, [*self.returned, *self.state.values()])
        for end in sorted({*at, *last}):
            stretch = _stretch(end, at)
            below = (values[s].level for n in stretch for s in n.all_input_nodes if s in at)
            level, layers = max(below, default=-1) + 1, _layers_in_a_row(stretch)
            values[end] = CutValue(end.name, level, _described(stretch), layers)
        levels = max((value.level + 1 for value in values.values()), default=0)
        count = math.ceil(levels / self._most_levels)
        return [
            self._piece({n: v for n, v in values.items() if v.level * count // levels == i}, at)
            for i in range(count)
        ]

    def _piece(self, gives: Mapping[Node, CutValue], at: Mapping[Node, Cut]) -> Severed:
        given = {*at, *self.inputs, *self.state}
        inside, takes = _between(given, gives)
        graph = torch.fx.Graph()
        copies = {node: graph.placeholder(f"input{n}") for n, node in enumerate(takes)}
        for node, entry in copies.items():
            # It says which sizes vary.
            cut = at.get(node)
            entry.meta["val"] = ((cut and cut.dequantize) or node).meta.get("val")

        def copied(node: Node, operand: Node | None = None) -> Node:
            """Its constants may not have been reached yet."""

            def source(other: Node) -> Node:
                if operand and other is node.args[0]:
                    return operand
                return copies.get(other) or copies.setdefault(other, copied(other))

            return graph.node_copy(node, source)

        for node in takes:
            if node in at and at[node].dequantize:
                copies[node] = copied(node, copies[node])
        outputs = []
        for node in inside:
            twin = copies[node] if node in copies and node not in given else copied(node)
            copies.setdefault(node, twin)
            if node in gives:
                cut = at.get(node)
                output = copied(cut.dequantize, twin) if cut and cut.dequantize else twin
                if _resembles_its_base(node):
                    output = graph.call_function(aten.clone.default, (output,))
                outputs.append(output)
        graph.output(tuple(outputs))
        graph.eliminate_dead_code()
        module = GraphModule(self.module, graph)
        module.range_constraints = self.module.range_constraints
        return Severed(module, takes, gives)


def _between(given: Collection[Node], ends: Collection[Node]) -> tuple[list[Node], list[Node]]:
    """The nodes that compute the ends, and those of the given values that they read."""
    inside, takes, waiting = set(ends), set[Node](), list(ends)
    while waiting:
        node = waiting.pop()
        found = set(node.all_input_nodes)
        takes |= {source for source in found if source in given}
        # Export needs what the graph asserts of the numbers that it computes.
        if _is_number(node):
            found |= {user for user in node.users if _is_number(user) or _asserts(user)}
        found = {other for other in found if other not in given and other not in inside}
        inside |= found
        waiting += found
    return sorted(inside), sorted(takes)


def _resembles_its_base(node: Node) -> bool:
    """A view with a dynamic size, and in the example the shape of what it views.

    As an output, it would make PyTorch fix that size: it compares the two shapes with a guard.
    """
    base = node
    while getattr(base.target, "is_view", False):
        base = base.all_input_nodes[0]
    ours, theirs = (getattr(one.meta.get("val"), "shape", ()) for one in (node, base))
    examples = [
        [s if isinstance(s, int) else s.node.hint for s in shape] for shape in (ours, theirs)
    ]
    return examples[0] == examples[1] and str(ours) != str(theirs)


def _is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.SymInt | torch.SymBool)


def _asserts(node: Node) -> bool:
    return cuts.name_of(node).startswith(("_assert_scalar", "sym_constrain"))


def _is_computed(node: Any) -> bool:
    is_call = isinstance(node, Node) and node.op == "call_function"
    return is_call and isinstance(node.meta.get("val"), torch.Tensor)


def _stretch(end: Node, at: Mapping[Node, Cut]) -> list[Node]:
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


def _described(stretch: list[Node]) -> Segment:
    calls = [n for n in stretch if n.op == "call_function" and n.target is not operator.getitem]
    shown = [node for node in calls if not cuts.is_quantizing(node)] or calls
    kinds = (origins.name, origins.module, origins.source)
    names, modules, sources = (list(dict.fromkeys(filter(None, map(of, shown)))) for of in kinds)
    return Segment(names, modules, sources)


def _layers_in_a_row(stretch: list[Node]) -> int:
    """Layers on constants alone do not count."""
    counts: dict[Node, int] = {}
    inside = set(stretch)
    for node in stretch:
        before = [counts.get(s, 0) for s in node.all_input_nodes if s in counts or s not in inside]
        if before or node.op == "placeholder":
            bodies = sum(cuts.layers_in(s) for s in node.all_input_nodes if s.op == "get_attr")
            layers = 0 if node.op == "get_attr" else cuts.layers_in(node)
            counts[node] = max(before, default=0) + layers + bodies
    return max(counts.values(), default=0)
