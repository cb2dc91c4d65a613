"""Works out the budget of each segment, given the values that enter it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.stages import reference
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output
from etconform.harness.verdict.shadow import Shadows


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
    ) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.expected: dict[Node, Expected] = {}
        self.values: dict[Node, torch.Tensor] = {}
        self._ends, self._given = ends, given or {}
        self._shadows = Shadows(arithmetic) if arithmetic else None

    def call(self, inputs: Sequence[Any]) -> None:
        with reference.unfused_kernels():
            self.run(*inputs, enable_io_processing=False)

    def run_node(self, node: Node) -> Any:
        with reference.shadowed(self._shadows, [node]):
            result = judged = super().run_node(node)
        if node not in self._ends:
            return result
        for step in self._ends[node]:
            judged = self._applied(step, judged)
        self.expected[node] = reference.expect(judged, self._shadows)
        self.values[node] = judged.clone(memory_format=torch.contiguous_format)
        given = self._given.get(node)
        if given is None or not self._shadows or given.values.shape != tuple(result.shape):
            return result.clone()
        forced = torch.empty_like(result).copy_(torch.from_numpy(given.values.copy()))
        # The backend may have handed on a wider value than it showed.
        self._shadows.round_once(forced)
        return forced

    def _applied(self, node: Node, tensor: torch.Tensor) -> Any:
        def value_of(operand: Node) -> Any:
            return self.env[operand] if operand in self.env else self.run_node(operand)

        target: Any = node.target
        operands = torch.fx.map_arg(node.args[1:], value_of)
        with reference.shadowed(self._shadows, [node]):
            return target(tensor, *operands, **node.kwargs)
