"""Holds a graph's values to the verdict's budgets: end to end, or one step at a time."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.flow import Flow
from etconform.harness.stages import reference
from etconform.harness.stages.build import FORWARD, InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.verdict import budget
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output
from etconform.harness.verdict.shadow import Shadows


def expected(module: GraphModule, calls: Sequence[InputSet], flow: Flow | None) -> list[Expected]:
    """What the last of the calls should return. With no flow there are no budgets."""
    arithmetic = Arithmetic(flow.precision, flow.wider_bounds) if flow else None
    with reference.restoring(module.buffers()):
        *_, last = reference.expectations({FORWARD: module}, calls, arithmetic).values()
    return last[-len(module.graph.output_node().args[0]) :]


def fault(outputs: Sequence[Output], wanted: Sequence[Expected]) -> str:
    """What is wrong with them, or nothing."""
    details = (mismatch.detail for mismatch in compare(outputs, wanted).mismatches)
    return next(details, "").replace("\n", ": ")


def wrong_on_their_inputs(
    graph: Graph, seen: Mapping[str, Sequence[Output]], calls: Sequence[InputSet], flow: Flow
) -> set[str]:
    """Those operators that are wrong even given the inputs that the backend gave them."""
    with reference.restoring(graph.module.buffers()), reference.unfused_kernels():
        for earlier in calls[:-1]:
            torch.fx.Interpreter(graph.module).run(*earlier.copy().args, enable_io_processing=False)
        steps = _Forced(graph, seen, Shadows(Arithmetic(flow.precision, flow.wider_bounds)))
        steps.run(*calls[-1].copy().args, enable_io_processing=False)
    return steps.wrong


class _Forced(torch.fx.Interpreter):
    """Judges each value, then goes on from the backend's."""

    def __init__(
        self, graph: Graph, seen: Mapping[str, Sequence[Output]], shadows: Shadows
    ) -> None:
        super().__init__(graph.module)
        self.wrong: set[str] = set()
        self._shadows = shadows
        self._seen = {
            value.node: (key, value, output)
            for key, outputs in seen.items()
            for value, output in zip(graph.values[key], outputs, strict=True)
        }

    def run_node(self, node: Node) -> Any:
        with self._shadows:
            result = judged = super().run_node(node)
        if node not in self._seen:
            return result
        key, value, output = self._seen[node]
        if value.quantize and value.dequantize:
            with self._shadows:
                judged = self._applied(value.dequantize, self._applied(value.quantize, result))
        wanted = budget.expect(judged, self._shadows.read(judged), self._shadows.arithmetic)
        if fault([output], [wanted]):
            self.wrong.add(key)
        if output.values.shape != tuple(result.shape):
            return result
        forced = torch.empty_like(result).copy_(torch.from_numpy(copy.copy(output.values)))
        # The backend may have handed on a wider value than it showed.
        self._shadows.round_once(forced)
        return forced

    def _applied(self, node: Node, tensor: torch.Tensor) -> Any:
        def value_of(operand: Node) -> Any:
            return self.env[operand] if operand in self.env else self.run_node(operand)

        target: Any = node.target
        return target(tensor, *torch.fx.map_arg(node.args[1:], value_of), **node.kwargs)
