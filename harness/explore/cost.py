"""Estimates what a call's reference costs, from its graph.

No clock is read: a case must make the same calls on every machine, and in every experiment.
"""

import math
from collections import defaultdict
from typing import Any

import sympy
import torch

from etconform.harness.explore.dimensions import Point, evaluated
from etconform.harness.graph import names
from etconform.harness.stages.export import Exported

# In seconds, on one core of a desktop.
_OF_A_CALL, _OF_A_NODE, _OF_AN_ELEMENT, _OF_A_PRODUCT = 5e-3, 1e-3, 3e-8, 1.5e-10
# An output has a budget, which is kept and compared.
_OF_AN_OUTPUT = 3e-7
_OF_LOWERING_A_NODE = 3e-2


class Cost:
    def __init__(self, method: Exported) -> None:
        graph = method.program.graph
        nodes = [node for node in graph.nodes if node.op == "call_function"]
        self._fixed = _OF_A_CALL + _OF_A_NODE * len(nodes)
        self.of_lowering = _OF_LOWERING_A_NODE * len(nodes)
        self._terms: defaultdict[Any, float] = defaultdict(float)
        self._tensors = {sympy.sympify(math.prod(_shape(node))) for node in nodes}
        for node in nodes:
            self._add(node)
        for node in graph.output_node().all_input_nodes:
            self._count(_shape(node), _OF_AN_OUTPUT)

    def at(self, point: Point) -> float:
        """What depends on values, and not on sizes, is left out."""
        terms = ((evaluated(term, point), weight) for term, weight in self._terms.items())
        return self._fixed + sum(float(n) * weight for n, weight in terms if n.is_number)

    def largest_at(self, point: Point) -> int:
        """The elements of its largest tensor."""
        counts = (evaluated(count, point) for count in self._tensors)
        return max((int(count) for count in counts if count.is_number), default=0)

    def _add(self, node: torch.fx.Node) -> None:
        name, operands = names.plain(names.qualified(node.target)), node.all_input_nodes
        if not getattr(node.target, "is_view", False):
            self._count(_shape(node), _OF_AN_ELEMENT)
        if not (names.is_layer(name) and operands[1:]):
            return
        first, second = map(_shape, operands[-2:] if name.endswith("addmm") else operands[:2])
        self._count(second, _OF_AN_ELEMENT)
        if name in names.CONVOLUTIONS:
            self._count([*_shape(node), *second[1:]], _OF_A_PRODUCT)
        elif name == "scaled_dot_product_attention":
            self._count([*first[:-1], second[-2]], 4 * _OF_AN_ELEMENT)
            self._count([*first, second[-2]], 2 * _OF_A_PRODUCT)
        else:
            self._count([*_shape(node), *first[-1:]], _OF_A_PRODUCT)

    def _count(self, sizes: list[Any], seconds: float) -> None:
        self._terms[sympy.sympify(math.prod(sizes))] += seconds


def _shape(node: torch.fx.Node) -> list[Any]:
    value = node.meta.get("val")
    value = value[0] if isinstance(value, tuple | list) and value else value
    sizes = getattr(value, "shape", ())
    return [size.node.expr if isinstance(size, torch.SymInt) else size for size in sizes]
