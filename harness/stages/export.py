"""The `export` stage."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils import _pytree as pytree

from etconform.harness.stages.build import FORWARD, BuiltCase, InputSet


@dataclass(frozen=True)
class Exported:
    """One method: its program, and what it was exported from and with."""

    program: torch.export.ExportedProgram
    module: torch.nn.Module
    example: InputSet
    dynamic_shapes: Any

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

    def why_refuses(self, call: InputSet) -> str | None:
        """The way in which a call goes beyond what the method was exported for, if so."""
        from torch._export.utils import _check_input_constraints_for_graph as check_shapes

        specs = self.program.graph_signature.input_specs
        placeholders = self.program.graph.find_nodes(op="placeholder")
        nodes = [n for n, s in zip(placeholders, specs, strict=True) if s.kind.name == "USER_INPUT"]
        examples = pytree.tree_leaves_with_path((self.example.args, self.example.kwargs))
        try:
            given = [(path, x) for (path, _), x in zip(examples, call.leaves(), strict=True)]
            check_shapes(nodes, given, self.program.range_constraints)
        except (RuntimeError, ValueError) as error:
            return str(error).partition("\n")[0]
        for (_, example), (_, leaf) in zip(examples, given, strict=True):
            if isinstance(example, torch.Tensor) and leaf.dtype != example.dtype:
                return f"Expected an input of {example.dtype}, but got {leaf.dtype}"
        return None

    def graph_module(self) -> torch.fx.GraphModule:
        return self.program.module(check_guards=False)

    def traced(self) -> torch.fx.GraphModule:
        """The module if it is a graph already, and else its program's."""
        return self.module if isinstance(self.module, torch.fx.GraphModule) else self.graph_module()


class _Method(torch.nn.Module):
    def __init__(self, module: torch.nn.Module, name: str) -> None:
        super().__init__()
        self.module = module
        self.name = name

    def forward(self, *args: Any) -> Any:
        return getattr(self.module, self.name)(*args)


def export(built: BuiltCase) -> dict[str, Exported]:
    """Exports every method of the case."""
    exported = {}
    for name, given in built.examples.items():
        module = built.module if name == FORWARD else _Method(built.module, name)
        example = given.copy()
        exported[name] = export_module(module, example, built.dynamic_shapes(example))
    return exported


def export_module(module: torch.nn.Module, example: InputSet, dynamic_shapes: Any) -> Exported:
    program = torch.export.export(
        module, example.args, example.kwargs, dynamic_shapes=dynamic_shapes
    )
    return Exported(program, module, example, dynamic_shapes)
