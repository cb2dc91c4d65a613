"""Widens the budget at the nodes that a known fault matches, by as much as its entry says.

The graph that is lowered stays as it is. Its nodes are marked, and the reference obeys the marks.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from etconform.harness.faults.off_by import OffBy
from etconform.harness.graph import grids, names
from etconform.harness.graph.op import Op
from etconform.harness.patches.private import disable_current_modes
from etconform.harness.verdict.call import leaves, substitute
from etconform.harness.verdict.estimate import (
    RMS_LIMIT,
    Arithmetic,
    Estimate,
    Jumps,
)
from etconform.harness.verdict.shadow import Shadows

# In `meta["custom"]`.
_KEY = "etconform_room"
# A quantizer leaves no grid between a layer and these.
_FUSED = ("relu", "relu6", "hardtanh", "clamp")
# As `RMS_LIMIT`, for an output that has been quantized.
_QUANTIZED_RMS_LIMIT = 10.0


def mark(node: Node, bounds: Sequence[OffBy]) -> None:
    node.meta["custom"] = {**node.meta.get("custom", {}), _KEY: tuple(bounds)}


def replacements(graph: Graph) -> dict[Node, grids.Function]:
    """What the reference calls in the place of some nodes. Those of `grids` are among them."""
    found = grids.replacements(graph)
    for node in graph.nodes:
        if _bounds(node) and names.schema(node.target) and not names.is_quantizing(Op(node).name):
            found[node] = _widening(node, found.get(node, node.target))
    return found


def applied(module: GraphModule) -> GraphModule:
    """A graph that obeys its marks, and shares the module's state."""
    graph, functions = copy.deepcopy(module.graph), replacements(module.graph)
    for node, twin in zip(module.graph.nodes, graph.nodes, strict=True):
        twin.target = functions.get(node, twin.target)
    obeying = GraphModule(module, graph)
    for name, body in list(obeying.named_children()):
        if isinstance(body, GraphModule):
            setattr(obeying, name, applied(body))
    return obeying


def _bounds(node: Node) -> Sequence[OffBy]:
    bounds: Sequence[OffBy] = node.meta.get("custom", {}).get(_KEY, ())
    return bounds


def _widening(node: Node, function: Any) -> grids.Function:
    op, step = Op(node), _step_after(node)

    def with_room(*args: Any, **kwargs: Any) -> Any:
        with disable_current_modes():
            # The node may write them.
            given = substitute([*args, *kwargs.values()], Tensor, _in_float64)
        returned = function(*args, **kwargs)
        with disable_current_modes() as modes:
            results = list(leaves(returned, Tensor))
            for shadows in (mode for mode in modes if isinstance(mode, Shadows)):
                for bound in _bounds(node) if results and results[0].numel() else ():
                    amounts = _amounts(bound, op, list(leaves(given, Tensor)), results, step)
                    for result, amount in zip(results, amounts, strict=True):
                        _widen(shadows, result, amount, bool(step))
        return returned

    return with_room


def _amounts(
    bound: OffBy, op: Op, operands: list[Tensor], results: list[Tensor], step: float
) -> list[Tensor]:
    """Indices may be anything where the values that they come with may."""
    first = _in_float64(results[0])
    given = bound.each(op, operands, first) if bound.each else 0.0
    each = list(map(_as_amount, given if isinstance(given, tuple | list) else [given]))
    amounts = []
    for number, result in enumerate(results):
        amount = torch.zeros(result.shape, dtype=torch.float64)
        if result.is_floating_point() or not number:
            amount += (bound.relative * _in_float64(result).abs()).nan_to_num(0.0, 0.0)
            amount += bound.absolute + bound.steps * step
        if number < len(each):
            amount += each[number]
        elif result.shape == first.shape:
            amount.masked_fill_(each[0].isinf(), math.inf)
        amounts.append(amount)
    return amounts


def _as_amount(given: Tensor | float) -> Tensor:
    amount = torch.as_tensor(given, dtype=torch.float64).abs().nan_to_num(0.0, math.inf)
    is_mask = torch.as_tensor(given).dtype == torch.bool
    return amount.masked_fill(amount > 0, math.inf) if is_mask else amount


def _in_float64(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True)


def _step_after(node: Node) -> float:
    """Of the fixed grid to which its result is quantized, or else 0."""
    steps = [0.0]
    for user in node.users:
        name = Op(user).name
        if name == "quantize_per_tensor" and isinstance(scale := user.args[1], float):
            steps.append(scale)
        elif name in (*_FUSED, "getitem"):
            steps.append(_step_after(user))
    return max(steps)


def _widen(shadows: Shadows, result: Tensor, amount: Tensor, is_quantized: bool) -> None:
    if result.is_complex() or not amount.any():
        return
    value = shadows.read(result)
    if result.is_floating_point():
        limit = _QUANTIZED_RMS_LIMIT if is_quantized else RMS_LIMIT
        shadows.write(result, _of_floats(value, amount, limit, result.dtype, shadows.arithmetic))
    else:
        shadows.write(result, _of_integers(value, amount))


def _of_floats(
    value: Estimate, amount: Tensor, rms_limit: float, dtype: torch.dtype, arithmetic: Arithmetic
) -> Estimate:
    """Every element may be off by all of it, the same way, so that must pass the test of bias.

    What follows inherits the noise, and so has several times the room that the result itself has.
    """
    low, high = value.interval()
    found = arithmetic.rounded(value, amount / rms_limit, arithmetic.working(dtype))
    found.answers = replace(value.answers, bounds=(low - amount, high + amount))
    # That test grows stricter as noise nears the signal, for the elements with no room too.
    is_finite = value.center.isfinite()
    if 2 * amount[is_finite].norm() > value.center[is_finite].norm():
        found.jumps = max(found.jumps, Jumps.ANY)
    return found


def _of_integers(value: Estimate, amount: Tensor) -> Estimate:
    """Two of the samples go to the ends of the room."""
    center, samples = value.center, value.all_samples().clone()
    if center.dtype == torch.bool:
        samples[0] ^= amount >= 1
        return Estimate(center, samples, max(value.jumps, Jumps.ANY))
    limits = torch.iinfo(center.dtype)
    for index, (sign, limit) in enumerate([(-1, limits.min), (1, limits.max)]):
        # In float64 first, where nothing wraps around.
        is_beyond = sign * center.double() + amount >= sign * limit
        end = center.long() + sign * amount.masked_fill(is_beyond, 0).long()
        samples[index] = end.masked_fill(is_beyond, limit).where(amount >= 1, samples[index])
    return Estimate(center, samples, max(value.jumps, Jumps.ANY))
