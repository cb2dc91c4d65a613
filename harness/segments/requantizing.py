"""Narrows the budget of a layer in integers, for a backend that rounds to the nearest step.

One outlier can leave a trained layer's other results a few steps, and a whole step hides a fault.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from torch.fx import Node

from etconform.harness.graph import cuts
from etconform.harness.verdict.estimate import Estimate
from etconform.harness.verdict.expected import Expected

_CLIPS = ("relu", "relu6", "hardtanh", "clamp")
# In steps: what a multiplier in fixed point may lose, and the room for dequantizing.
_MULTIPLIER, _SAME_STEP = 0.01, 1 / 64


def layer_before(node: Node) -> Node | None:
    """The one whose result it quantizes, if the input and the weight of that have fixed scales."""
    if cuts.name_of(node) != "quantize_per_tensor" or not isinstance(node.args[1], float):
        return None
    layer = node.all_input_nodes[0]
    if cuts.name_of(layer) in _CLIPS:
        layer = layer.all_input_nodes[0]
    operands = layer.all_input_nodes[:2]
    return layer if cuts.is_layer(layer) and list(map(_is_fixed, operands)) == [True] * 2 else None


def _is_fixed(node: Node) -> bool:
    return cuts.name_of(node).startswith("dequantize_per_") and all(
        parameter.op == "get_attr" for parameter in node.all_input_nodes[1:]
    )


def narrowed(
    expected: Expected, node: Node, result: Estimate, attribute: Callable[[Any], Any]
) -> Expected:
    """Only an element near a tie may then be a step off. `node` quantizes the layer's `result`."""
    layer, step, budget = layer_before(node), node.args[1], expected.budget
    assert layer and isinstance(step, float)
    if not budget or expected.dtype != "float32":
        return expected
    # A bias is rounded to the product of the layer's two scales.
    bias_step = 1.0
    for scale in (operand.args[1] for operand in layer.all_input_nodes[:2]):
        bias_step *= float(attribute(scale.target).max() if isinstance(scale, Node) else scale)
    position = result.center / step
    to_a_tie = 0.5 - (position - position.round()).abs()
    is_sure = (to_a_tie > _MULTIPLIER + (bias_step / 2 + 2 * result.reach()) / step).numpy()
    room = np.where(is_sure, _SAME_STEP * step, np.inf)
    low = np.maximum(budget.low, expected.values - room)
    high = np.minimum(budget.high, expected.values + room)
    return replace(expected, budget=replace(budget, low=low, high=high))
