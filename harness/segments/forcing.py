"""Works out the budget of each segment, given the values that enter it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.graph.cuts import name_of
from etconform.harness.segments import requantizing
from etconform.harness.segments.shelf import Shelf
from etconform.harness.stages import reference
from etconform.harness.verdict import room
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output
from etconform.harness.verdict.shadow import Shadows

# In units of noise. Two roundings on grids of their own differ by 2.1, or 3.3 if one is twice as
# coarse. The usual limit is far wider, for a backend that rounds a layer's result the other way.
_DYNAMIC_RMS_LIMIT = 4.0


class Forced(torch.fx.Interpreter):
    """At each of the `ends`, it notes the budget, and goes on from a value with no error.

    `ends` has, for a quantized value, the nodes that follow it up to its `dequantize`. The value to
    go on from is the backend's if that is `given`, and else the reference's own.
    """

    def __init__(
        self,
        module: GraphModule,
        ends: Mapping[Node, Sequence[Node]],
        arithmetic: Arithmetic | None,
        given: Mapping[Node, Output] | None = None,
        requantizes_exactly: bool = False,
        shelf: Shelf | None = None,
    ) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.expected = dict[Node, Expected]() if shelf is None else shelf
        self.values: dict[Node, torch.Tensor] = {}
        self._ends, self._given = ends, given or {}
        self._requantizes_exactly = requantizes_exactly
        self._shadows = Shadows(arithmetic) if arithmetic else None
        self._replacements = room.replacements(module.graph)
        # What a dynamic grid has rounded since the last end, and what a fixed one has.
        self._dynamic, self._static = set[Node](), set[Node]()

    def call(self, inputs: Sequence[Any]) -> None:
        with reference.unfused_kernels():
            self.run(*inputs, enable_io_processing=False)

    def run_node(self, node: Node) -> Any:
        with reference.shadowed(self._shadows, [node]):
            if function := self._replacements.get(node):
                args, kwargs = self.fetch_args_kwargs_from_env(node)
                result = judged = function(*args, **kwargs)
            else:
                result = judged = super().run_node(node)
        self._note_grids(node)
        if node not in self._ends:
            return result
        for step in self._ends[node]:
            judged = self._applied(step, judged)
        self.expected[node] = self._expect(node, judged)
        self.values[node] = judged.clone(memory_format=torch.contiguous_format)
        given = self._given.get(node)
        if given is None or not self._shadows or given.values.shape != tuple(result.shape):
            return result.clone()
        forced = torch.empty_like(result).copy_(torch.from_numpy(given.values.copy()))
        # The backend may have handed on a wider value than it showed.
        self._shadows.round_once(forced)
        return forced

    def _expect(self, node: Node, value: torch.Tensor) -> Expected:
        expected = reference.expect(value, self._shadows)
        if node in self._dynamic and node not in self._static:
            return with_dynamic_limit(expected)
        if self._shadows and self._requantizes_exactly and requantizing.layer_before(node):
            unrounded = self._shadows.read(self.env[node.all_input_nodes[0]])
            return requantizing.narrowed(expected, node, unrounded, self.fetch_attr)
        return expected

    def _note_grids(self, node: Node) -> None:
        sources = [source for source in node.all_input_nodes if source not in self._ends]
        if self._dynamic.intersection(sources) or name_of(node).startswith("choose_qparams"):
            self._dynamic.add(node)
        chosen = self._dynamic.intersection(node.all_input_nodes[1:])
        is_static = name_of(node).startswith("quantize_") and not chosen
        if is_static or self._static.intersection(sources):
            self._static.add(node)

    def _applied(self, node: Node, tensor: torch.Tensor) -> Any:
        def value_of(operand: Node) -> Any:
            return self.env[operand] if operand in self.env else self.run_node(operand)

        target: Any = node.target
        operands = torch.fx.map_arg(node.args[1:], value_of)
        with reference.shadowed(self._shadows, [node]):
            return target(tensor, *operands, **node.kwargs)


def with_dynamic_limit(expected: Expected) -> Expected:
    """For a segment in which no fixed grid has rounded anything."""
    if not (budget := expected.budget) or budget.rms_limit is None:
        return expected
    limit = min(budget.rms_limit, _DYNAMIC_RMS_LIMIT)
    return replace(expected, budget=replace(budget, rms_limit=limit))
