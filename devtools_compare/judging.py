"""Holds a graph's values to the verdict's budgets: end to end, or one step at a time."""

from collections.abc import Mapping, Sequence

from torch.fx import GraphModule

from etconform.harness.flow import Flow
from etconform.harness.graph import grids
from etconform.harness.segments.forcing import Forced
from etconform.harness.stages import reference
from etconform.harness.stages.build import FORWARD, InputSet
from etconform.harness.stages.operator_graph import Graph
from etconform.harness.verdict.compare import compare
from etconform.harness.verdict.estimate import Arithmetic
from etconform.harness.verdict.expected import Expected, Output


def expected(module: GraphModule, calls: Sequence[InputSet], flow: Flow | None) -> list[Expected]:
    """What the last of the calls should return. With no flow there are no budgets."""
    arithmetic = Arithmetic(flow.precision, flow.wider_bounds) if flow else None
    with reference.restoring(module.buffers()):
        *_, last = reference.expectations(
            {FORWARD: grids.applied(module)}, calls, arithmetic
        ).values()
    return last[-len(module.graph.output_node().args[0]) :]


def fault(outputs: Sequence[Output], wanted: Sequence[Expected]) -> str:
    """What is wrong with them, or nothing."""
    details = (mismatch.detail for mismatch in compare(outputs, wanted).mismatches)
    return next(details, "").replace("\n", ": ")


def wrong_on_their_inputs(
    graph: Graph, seen: Mapping[str, Sequence[Output]], calls: Sequence[InputSet], flow: Flow
) -> set[str]:
    """Those operators that are wrong even given the inputs that the backend gave them."""
    shown = [
        (key, value, output)
        for key, outputs in seen.items()
        for value, output in zip(graph.values[key], outputs, strict=True)
    ]
    ends = {v.node: list(filter(None, (v.quantize, v.dequantize))) for _, v, _ in shown}
    arithmetic = Arithmetic(flow.precision, flow.wider_bounds)
    forced = Forced(graph.module, ends, arithmetic, {v.node: output for _, v, output in shown})
    with reference.restoring(graph.module.buffers()):
        for earlier in calls[:-1]:
            Forced(graph.module, {}, None).call(earlier.copy().args)
        forced.call(calls[-1].copy().args)
    return {key for key, value, output in shown if fault([output], [forced.expected[value.node]])}
