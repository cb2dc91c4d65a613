"""Says which operators of a lowered pack belong to which sample, by following its edges."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node

from etconform.harness.patches.private import HigherOrderOperator
from etconform.harness.stages.lower import Delegation, is_delegate_call, replaced_by


class Entangled(Exception):
    """The samples of this program cannot be told apart."""


def by_outputs(program: torch.export.ExportedProgram, counts: Sequence[int]) -> list[Delegation]:
    """A `Delegation` for each run of the program's outputs, whose lengths are `counts`."""
    outputs = program.graph.output_node().args[0]
    if list(program.graph_signature.user_outputs) != [getattr(o, "name", o) for o in outputs]:
        raise Entangled("the program changes an input or a buffer")
    if len(outputs) != sum(counts):
        raise Entangled(f"the program has {len(outputs)} outputs, not {sum(counts)}")
    graph = _Flattened(program)
    remaining = iter(outputs)
    owned = [graph.feeding(list(itertools.islice(remaining, count))) for count in counts]
    # Checks on a value feed no output.
    for node in graph.sources:
        if node.op == "call_function" and not any(node in nodes for nodes in owned):
            owners = [nodes for nodes in owned if nodes.intersection(graph.sources[node])]
            if not owners and graph.is_operator(node):
                raise Entangled(f"{node.name} belongs to no sample")
            for nodes in owners:
                nodes.add(node)
    return [graph.delegation(nodes) for nodes in owned]


class _Flattened:
    """The graph with each delegate's own graph in the place of its call."""

    def __init__(self, program: torch.export.ExportedProgram) -> None:
        self.sources: dict[Node, list[Node]] = {}
        self._delegate_of: dict[Node, Any] = {}
        returned: dict[Node, Sequence[Node]] = {}
        for node in program.graph.nodes:
            if is_delegate_call(node.target):
                lowered = operator.attrgetter(node.args[0].target)(program.graph_module)
                self.sources.update(self._inside(lowered, node.args[1:]))
                returned[node] = lowered.original_module.graph.output_node().args[0]
            elif node.target is operator.getitem and node.args[0] in returned:
                self.sources[node] = [returned[node.args[0]][node.args[1]]]
            elif isinstance(node.target, HigherOrderOperator):
                raise Entangled("the program has control flow")
            else:
                self.sources[node] = node.all_input_nodes

    def _inside(self, lowered: Any, operands: Sequence[Any]) -> Iterator[tuple[Node, list[Node]]]:
        inner = lowered.original_module
        given = dict(zip(inner.graph_signature.user_inputs, operands, strict=True))
        for node in inner.graph.nodes:
            self._delegate_of[node] = lowered
            outer = given.get(node.name)
            yield node, [outer] if isinstance(outer, Node) else node.all_input_nodes

    def feeding(self, outputs: list[Any]) -> set[Node]:
        found: set[Node] = set()
        waiting = [output for output in outputs if isinstance(output, Node)]
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                waiting += self.sources[node]
        return found

    def is_operator(self, node: Node) -> bool:
        return node.op == "call_function" and node.target is not operator.getitem

    def delegation(self, nodes: set[Node]) -> Delegation:
        delegation, delegates = Delegation(), dict[int, str]()
        for node in filter(nodes.__contains__, self.sources):
            if self.is_operator(node):
                lowered, backend = self._delegate_of.get(node), replaced_by(node)
                delegation.add(node, is_delegated=bool(lowered or backend))
                if backend := lowered.backend_id if lowered else backend:
                    delegates[id(lowered)] = backend
        delegation.partitions = list(delegates.values())
        return delegation
