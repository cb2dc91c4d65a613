"""The `export` stage."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from etconform.harness.graph import grids
from etconform.harness.graph.op import note_inputs
from etconform.harness.patches import private
from etconform.harness.patches.private import pytree
from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet


@dataclass(frozen=True)
class Exported:
    """One method: its program, and what it was exported from and with."""

    program: torch.export.ExportedProgram
    module: torch.nn.Module
    example: InputSet
    dynamic_shapes: Any

    def __post_init__(self) -> None:
        note_inputs(self.program)

    def in_layout(self, input_set: InputSet) -> InputSet:
        """A copy, laid out as the example is: a graph has forgotten that strides can differ."""

        def laid_out(given: Any, example: Any) -> Any:
            if not isinstance(given, torch.Tensor) or given.dim() != example.dim():
                return given
            order = example.dim_order()
            return torch.empty_permuted(given.shape, order, dtype=given.dtype).copy_(given.detach())

        example = (self.example.args, self.example.kwargs)
        args, kwargs = pytree.tree_map(laid_out, (input_set.args, input_set.kwargs), example)
        return replace(input_set, args=args, kwargs=kwargs)

    def input_nodes(self) -> list[torch.fx.Node]:
        """One for each leaf of a call."""
        specs = self.program.graph_signature.input_specs
        placeholders = self.program.graph.find_nodes(op="placeholder")
        return [n for n, s in zip(placeholders, specs, strict=True) if s.kind.name == "USER_INPUT"]

    def why_refuses(self, call: InputSet) -> str | None:
        """The way in which a call goes beyond what the method was exported for, if so."""
        nodes = self.input_nodes()
        examples = pytree.tree_leaves_with_path((self.example.args, self.example.kwargs))
        try:
            given = [(path, x) for (path, _), x in zip(examples, call.leaves(), strict=True)]
            private.check_input_constraints(nodes, given, self.program.range_constraints)
        except (RuntimeError, ValueError) as error:
            return str(error).partition("\n")[0]
        for (_, example), (_, leaf) in zip(examples, given, strict=True):
            if isinstance(example, torch.Tensor) and leaf.dtype != example.dtype:
                return f"Expected an input of {example.dtype}, but got {leaf.dtype}"
        return None

    def graph_module(self) -> torch.fx.GraphModule:
        return self.program.module(check_guards=False)

    def functional(self) -> torch.fx.GraphModule:
        """Its graph, with no write in place but the `copy_` that ends a change of state."""
        aten, module = (
            torch.ops.aten,
            self.program.run_decompositions({}).module(check_guards=False),
        )
        # A value that comes from elsewhere, or from another kernel, may lie otherwise in memory.
        for view in (aten.view.default, private.unsafe_view):
            for node in module.graph.find_nodes(op="call_function", target=view):
                node.target = aten.reshape.default
        module.recompile()
        return module

    def traced(self) -> torch.fx.GraphModule:
        """The module if it is a graph already, and else its program's."""
        return self.module if isinstance(self.module, torch.fx.GraphModule) else self.graph_module()

    def as_reference(self) -> torch.fx.GraphModule:
        """Its graph, which quantizes at run time as the backend does."""
        is_marked = grids.replacements(self.program.graph)
        return grids.applied(self.graph_module()) if is_marked else self.traced()


class _Method(torch.nn.Module):
    """One method as a module. Its state has the same names, which is how a program shares it.

    It writes the `shared` buffers back unchanged: lowering takes a buffer that a method only reads
    for a constant, and would copy it into a delegate.
    """

    def __init__(self, module: torch.nn.Module, name: str, shared: Collection[str]) -> None:
        super().__init__()
        private.share_state(module, self)
        self._call = module.__call__ if name == FORWARD else getattr(module, name)
        self._shared = shared

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        returned = self._call(*args, **kwargs)
        for buffer in map(self.get_buffer, self._shared):
            buffer.copy_(buffer.clone())
        return returned


def export(built: BuiltCase) -> dict[str, Exported]:
    """Exports every method of the case."""
    exported = {name: _export_method(built, name) for name in built.examples}
    for name, shared in _written_by_others(exported).items():
        exported[name] = _export_method(built, name, shared)
    return exported


def _export_method(built: BuiltCase, name: str, shared: Collection[str] = ()) -> Exported:
    example = built.examples[name].copy()
    module, shapes = built.module, built.dynamic_shapes(example)
    if name != FORWARD or shared:
        shapes = by_tensor(shapes, getattr(module, name), example)
        module = _Method(module, name, shared)
    return export_module(module, example, shapes)


def _written_by_others(exported: Mapping[str, Exported]) -> dict[str, list[str]]:
    """For each method that has any, the buffers that it only reads and another writes."""
    programs = {name: method.program for name, method in exported.items()}
    if len(programs) < 2 or not any(map(_buffers_used, programs.values())):
        return {}
    programs = {name: program.run_decompositions({}) for name, program in programs.items()}
    writes = {n: set(p.graph_signature.buffers_to_mutate.values()) for n, p in programs.items()}
    written = set().union(*writes.values())
    found = {n: sorted((_buffers_used(p) & written) - writes[n]) for n, p in programs.items()}
    return {name: buffers for name, buffers in found.items() if buffers}


def _buffers_used(program: torch.export.ExportedProgram) -> set[str]:
    names = program.graph_signature.inputs_to_buffers
    return {names[node.name] for node in program.graph.nodes if node.name in names and node.users}


def by_tensor(shapes: Any, function: Any, example: InputSet) -> Any:
    """The dynamic shapes in a form that does not depend on the function's signature."""
    if shapes is None or isinstance(shapes, torch.export.ShapesCollection):
        return shapes
    arguments = private.combine_args(function, example.args, example.kwargs)
    collection = torch.export.ShapesCollection()

    def note(_: pytree.KeyPath, leaf: Any, shape: Any) -> None:
        if isinstance(leaf, torch.Tensor):
            collection[leaf] = shape

    laid_out = arguments if isinstance(shapes, dict) else type(shapes)(arguments.values())
    private.map_dynamic_shapes(note, laid_out, shapes)
    return collection


def export_module(module: torch.nn.Module, example: InputSet, dynamic_shapes: Any) -> Exported:
    program = torch.export.export(
        module, example.args, example.kwargs, dynamic_shapes=dynamic_shapes
    )
    return Exported(program, module, example, dynamic_shapes)
