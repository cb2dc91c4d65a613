"""The `lower` stage, and the count of what it delegated."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from executorch.exir import schema, to_edge_transform_and_lower

from etconform.harness.faults import masking
from etconform.harness.flow import Flow
from etconform.harness.graph import origins
from etconform.harness.graph.names import operator_name
from etconform.harness.patches.private import unchecked_edge_config
from etconform.harness.result import Result
from etconform.harness.stages import own_export
from etconform.harness.stages.export import Exported

MOST_PLACES = 3
# A backend that replaces operators, and has no delegate, puts its name in their `meta` under this.
_REPLACED_BY = "etconform_replaced_by"


@dataclass
class Delegation:
    """Summed over methods. `partitions` has each partition's backend, in order.

    `left` has the undelegated nodes, by operator. A form is that of a node's first tensor.
    """

    delegated: Counter[str] = field(default_factory=Counter)
    undelegated: Counter[str] = field(default_factory=Counter)
    partitions: list[str] = field(default_factory=list)
    left: dict[str, list[torch.fx.Node]] = field(default_factory=dict)
    forms: dict[str, set[str]] = field(default_factory=dict)

    def add(self, node: torch.fx.Node, is_delegated: bool) -> None:
        name = operator_name(node.target)
        (self.delegated if is_delegated else self.undelegated)[name] += 1
        if not is_delegated:
            self.left.setdefault(name, []).append(node)
        values = (other.meta.get("val") for other in (*node.all_input_nodes, node))
        if (first := next(filter(torch.is_tensor, values), None)) is not None:
            side, dtype = "delegated" if is_delegated else "undelegated", str(first.dtype)
            form = f"{side} {dtype.removeprefix('torch.')} {first.dim()}"
            self.forms.setdefault(name, set()).add(form)

    def note_in(self, result: Result) -> None:
        result.delegated_ops = dict(sorted(self.delegated.items()))
        result.undelegated_ops = dict(sorted(self.undelegated.items()))
        result.partitions = self.partitions
        result.forms = {name: sorted(forms) for name, forms in sorted(self.forms.items())}
        for name, nodes in self.left.items():
            if why := next(filter(None, map(masking.reason, nodes)), ""):
                result.undelegated_reasons[name] = f"{masking.KEPT_OUT}: {why}"
            places = list(dict.fromkeys(filter(None, map(origins.place, nodes))))
            if result.model and places:
                result.undelegated_places[name] = places[:MOST_PLACES]
        # What is inside a delegate cannot be counted once it is serialized.
        if result.model and (self.delegated or not self.partitions):
            delegated, left = self.delegated.total(), self.undelegated.total()
            result.model.delegated_share = delegated / max(1, delegated + left)
        elif result.model and not self.undelegated:
            result.model.delegated_share = 1.0


def lower(exported: Mapping[str, Exported], flow: Flow) -> Any:
    """The `EdgeProgramManager` of all methods."""
    with masking.applied(flow.keep_out if flow.delegates and not flow.replaces_as else None):
        edge = _lower(exported, flow)
    return flow.transform(edge) if flow.transform else edge


def _lower(exported: Mapping[str, Exported], flow: Flow) -> Any:
    if flow.export:
        first = next(iter(exported.values()))
        return own_export.run(flow.export, first.module, first.example)[0]
    if flow.lower:
        return flow.lower(exported)
    return to_edge_transform_and_lower(
        {name: method.program for name, method in exported.items()},
        partitioner=list(flow.partitioners()) if flow.partitioners else None,
        # Whether an operator outside the core set can run is the runtime's to say.
        compile_config=unchecked_edge_config(),
    )


def graphs(edge: Any) -> dict[str, torch.export.ExportedProgram]:
    """Each method's lowered graph. Serializing changes them in place."""
    return {name: edge.exported_program(name) for name in sorted(edge.methods)}


def count(programs: Mapping[str, torch.export.ExportedProgram]) -> Delegation:
    delegation = Delegation()
    for program in programs.values():
        _count(program.graph_module, False, delegation)
    return delegation


def delegation_of(edge: Any) -> Delegation:
    if isinstance(edge, own_export.Serialized):
        return count_serialized(edge.executorch_program.execution_plan)
    return count(graphs(edge))


def count_serialized(plans: Iterable[schema.ExecutionPlan]) -> Delegation:
    delegation = Delegation()
    for plan in plans:
        for step in (i.instr_args for chain in plan.chains for i in chain.instructions):
            if isinstance(step, schema.DelegateCall):
                delegation.partitions.append(plan.delegates[step.delegate_index].id)
            elif isinstance(step, schema.KernelCall):
                delegation.undelegated[plan.operators[step.op_index].name] += 1
    return delegation


def is_delegate_call(target: Any) -> bool:
    return target is torch.ops.higher_order.executorch_call_delegate


def replaced_by(node: torch.fx.Node) -> str | None:
    return node.meta.get(_REPLACED_BY)


def _count(module: torch.fx.GraphModule, is_delegated: bool, delegation: Delegation) -> None:
    for node in module.graph.nodes:
        if node.op == "get_attr":
            # The branches and bodies of control flow.
            inner = operator.attrgetter(node.target)(module)
            if isinstance(inner, torch.fx.GraphModule):
                _count(inner, is_delegated, delegation)
        elif is_delegate_call(node.target):
            lowered = operator.attrgetter(node.args[0].target)(module)
            delegation.partitions.append(lowered.backend_id)
            _count(lowered.original_module.graph_module, True, delegation)
        elif node.op == "call_function" and node.target is not operator.getitem:
            backend = replaced_by(node)
            if backend and backend not in delegation.partitions:
                delegation.partitions.append(backend)
            delegation.add(node, is_delegated or bool(backend))
