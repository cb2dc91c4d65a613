"""A case whose budget has room for some bounded faults. Its program stays as it was."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch
from torch.fx import GraphModule

from etconform.harness.case import NamedCase
from etconform.harness.diagnose import experiments, sites
from etconform.harness.faults import catalogue
from etconform.harness.faults.fault import Fault
from etconform.harness.flow import Flow
from etconform.harness.graph.op import operators
from etconform.harness.result import Stage
from etconform.harness.sources import prepare
from etconform.harness.sources.prepare import Model
from etconform.harness.stages import reference
from etconform.harness.stages.build import BuiltCase
from etconform.harness.stages.export import Exported
from etconform.harness.tracker import Tracker
from etconform.harness.verdict import room
from etconform.harness.verdict.precision import INT8


def of(case: NamedCase, flow: Flow, names: Collection[str]) -> NamedCase:
    """For the named faults, and no longer for any others."""
    return experiments.changed(case, functools.partial(_amended, flow, names))


def _amended(flow: Flow, names: Collection[str], built: BuiltCase) -> BuiltCase:
    faults = [fault for fault in catalogue.faults(flow.faults) if fault.name in names]
    return replace(built, amend=functools.partial(_widened, flow, faults))


def _widened(flow: Flow, faults: Sequence[Fault], model: Model) -> Model:
    aside, before = Tracker.aside(), model.held_again
    if model.is_quantized and not flow.quantizes:
        flow = replace(flow, precision=flow.precision.meet(INT8))
    exported = model.exported or prepare.traced(model, aside).exported
    with aside.stage(Stage.REFERENCE):
        modules = {name: _reference(method, faults) for name, method in exported.items()}
        calls = [exported[call.method].in_layout(call) for call in model.built.input_sets]
        with reference.restoring(b for module in modules.values() for b in module.buffers()):
            wider = reference.expectations(modules, calls, prepare.arithmetic(flow, aside))
    again = (lambda: _widened(flow, faults, before())) if before else None
    return replace(model, expected={**model.expected, **wider}, deferred=None, held_again=again)


def _reference(method: Exported, faults: Sequence[Fault]) -> GraphModule:
    """An operator is taken apart only if a fault lies in its parts, since its budget may differ."""
    found = sites.of(method.program, faults)
    for site in found:
        room.mark(site.op.node, [fault.off_by for fault in site.faults if fault.off_by])
    if not (apart := {site.op.node.target for site in found if site.parts and not site.faults}):
        return room.applied(method.graph_module())
    table = torch.export.default_decompositions()
    for whole in {site.op.node.target for site in found} - apart:
        table.pop(whole, None)
    module = method.program.run_decompositions(table).module(check_guards=False)
    for op in operators(module):
        number = sites.place(op.node)
        if number is not None and not found[number].faults:
            parts = sites.matched(op, found[number].parts)
            room.mark(op.node, [fault.off_by for fault in parts if fault.off_by])
    return room.applied(module)
