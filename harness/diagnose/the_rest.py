"""A case without the nodes that some faults match, which shows whether all its others are right.

What such a node took is an output. What it gave is an input, with the right values.
"""

import functools
import operator
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.fx import GraphModule, Node

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import experiments, sites
from etconform.harness.faults import catalogue
from etconform.harness.flow import Flow
from etconform.harness.graph import names
from etconform.harness.graph.op import Op
from etconform.harness.result import Stage
from etconform.harness.sources import by_flow, prepare
from etconform.harness.stages import reference
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet, Origin
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker

_WRITE = torch.ops.aten.copy_.default


def of(
    case: NamedCase,
    flow: Flow,
    faults: Collection[str],
    input_sets: Collection[str],
    seed: int | None,
) -> NamedCase:
    """It has the named `input_sets`. With a `seed`, some of those are explored calls."""
    return experiments.changed(case, functools.partial(_rest, flow, faults, input_sets, seed))


def _rest(
    flow: Flow, wanted: Collection[str], kept: Collection[str], seed: int | None, built: BuiltCase
) -> BuiltCase:
    aside = Tracker.aside()
    ran = [call for call in built.input_sets if call.name in kept]
    model = prepare.answered(replace(built, input_sets=ran, explore_seed=seed), flow, aside, False)
    model = by_flow.graphed(model, flow, aside, budgets=False)
    faults = [fault for fault in catalogue.faults(flow.faults) if fault.name in wanted]
    cuts = {}
    with aside.stage(Stage.EXPORT):
        for name, method in model.exported.items():
            found = [site for site in sites.of(method.program, faults) if site.names]
            cuts[name] = _Cut(method, found, has_company=len(model.exported) > 1)
    renamed = {name: f"rest_of_{name}" if len(cuts) > 1 else FORWARD for name in cuts}
    calls = []
    with reference.restoring(b for cut in cuts.values() for b in cut.whole.buffers()):
        for call in (call for call in model.built.input_sets if call.name in kept):
            inputs = cuts[call.method].inputs(model.exported[call.method].in_layout(call).leaves())
            origin = Origin.EXTREME if call.origin == Origin.EXTREME else Origin.ORDINARY
            calls.append(InputSet(call.name, inputs, {}, renamed[call.method], origin))
    modules = {renamed[name]: cut.module() for name, cut in cuts.items()}
    return BuiltCase(
        modules.get(FORWARD) or torch.nn.ModuleDict(modules),
        calls,
        functools.partial(_what_varies, calls),
        is_quantized=model.is_quantized,
        # Export would fix a size of 0 or 1.
        exported_with={call.method: call for call in sorted(calls, key=_elements)},
        amend=built.amend,
    )


class _Cut:
    """One method. Its state is fed too, if other methods share it or a matched node writes it."""

    def __init__(self, method: Exported, found: Sequence[sites.Site], has_company: bool) -> None:
        self.whole = method.functional()
        graph, places = self.whole.graph, {sites.place(site.op.node) for site in found} - {None}
        self._gone = {
            node
            for node in graph.nodes
            if _computes(node) and places.intersection(sites.places_within(node))
        }
        self._gone |= {u for n in self._gone for u in n.users if u.target is operator.getitem}
        writes = graph.find_nodes(op="call_function", target=_WRITE)
        if has_company or any(site.op.written for site in found):
            self._gone |= {*writes, *(w.args[0] for w in writes if w.args[0].op == "get_attr")}
        self._fed = [
            node
            for node in graph.nodes
            if node.op == "placeholder" or (node in self._gone and set(node.users) - self._gone)
        ]

    def inputs(self, leaves: Sequence[Any]) -> tuple[Any, ...]:
        """For one call, which moves the state on."""
        values = dict.fromkeys(self._fed)

        class Noting(torch.fx.Interpreter):
            def run_node(self, node: Node) -> Any:
                value = super().run_node(node)
                if node in values:
                    values[node] = _as_input(value)
                return value

        with reference.unfused_kernels():
            Noting(self.whole).run(*leaves, enable_io_processing=False)
        return tuple(values.values())

    def module(self) -> GraphModule:
        graph = torch.fx.Graph()
        copies = {node: graph.placeholder(f"input{n}") for n, node in enumerate(self._fed)}
        for node in self.whole.graph.nodes:
            is_left = node.op in ("call_function", "get_attr") and node not in self._gone
            if is_left:
                copies[node] = graph.node_copy(node, copies.__getitem__)
        ends = [*sorted(self._gone), self.whole.graph.output_node()]
        taken = dict.fromkeys(source for end in ends for source in end.all_input_nodes)
        outputs = [copies[node] for node in taken if self._is_computed(node)]
        # A program must give something.
        graph.output(tuple(outputs or [copies[self._fed[-1]]]))
        graph.eliminate_dead_code()
        return GraphModule(self.whole, graph)

    def _is_computed(self, node: Node) -> bool:
        """By an operator that is left."""
        is_tensor = torch.is_tensor(node.meta.get("val"))
        while node not in self._gone and names.is_quantizing(Op(node).name):
            node = node.all_input_nodes[0]
        return is_tensor and node.op == "call_function" and node not in self._gone


def _computes(node: Node) -> bool:
    """A tensor, or several."""
    value = node.meta.get("val")
    gives_tensors = torch.is_tensor(value) or isinstance(value, tuple | list)
    return node.op == "call_function" and gives_tensors and not names.is_quantizing(Op(node).name)


def _as_input(value: Any) -> Any:
    """A copy, in one of the two layouts that a program takes."""
    if not torch.is_tensor(value):
        return value
    if value.dim() == 4 and value.is_contiguous(memory_format=torch.channels_last):
        return value.clone()
    return value.clone(memory_format=torch.contiguous_format)


def _elements(call: InputSet) -> int:
    return sum(leaf.numel() for leaf in call.leaves() if torch.is_tensor(leaf))


def _what_varies(calls: Sequence[InputSet], example: InputSet) -> Any:
    shapes = torch.export.ShapesCollection()
    alike = [call.shapes() for call in calls if call.method == example.method]
    for leaf, seen in zip(example.leaves(), zip(*alike, strict=True), strict=True):
        sizes = enumerate(zip(*seen, strict=True)) if torch.is_tensor(leaf) else ()
        auto = torch.export.Dim.AUTO
        if dims := {axis: auto(min=min(s), max=max(s)) for axis, s in sizes if len(set(s)) > 1}:
            shapes[leaf] = dims
    return shapes if len(shapes) else None
